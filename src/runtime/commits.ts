import { allEnded } from "../util/all-ended.js";
import type { Clock } from "../util/clock.js";
import type { Ledger } from "../data/ledger.js";
import type { Checkpointer, CheckpointSettings } from "./checkpointer.js";
import { CommitPace } from "./commit-pace.js";
import type { Outputs } from "./outputs.js";
import { unlessAborted } from "./scheduler.js";
import type { Partitions } from "./partitions.js";
import type { Subtasks } from "./subtasks.js";

const DEFAULT_INTERVAL_MS = 10_000;
/** Of checkpoints that come before their interval, at most one in this time is reported to the sources. */
const ACKNOWLEDGE_EVERY_MS = 1000;

export interface CommitParts {
  readonly subtasks: Subtasks;
  readonly outputs: Outputs;
  readonly partitions: Partitions;
  readonly checkpointer: Checkpointer | undefined;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly ledger: () => Ledger;
}

/**
 * Lets an open job read, and commits: for each checkpoint, and at the end. One commit is under way at a time. If a sink
 * has `overlap`, the job is paused only for the snapshot, and reads on while that is synced and the sinks commit.
 */
export class Commits {
  /** The last checkpoint, and how many this run has taken. */
  last: { count: number; atMs: number; tookMs: number } | undefined;
  /** Undefined while the job takes no checkpoints before its end. */
  private intervalMs: number | undefined;
  /** Set if results that wait for a commit bring the next checkpoint forward. */
  private pace: CommitPace | undefined;
  private stopRequest: { reason: unknown } | undefined;
  private hasEnded = false;
  private segmentStartedAtMs = -Infinity;
  private acknowledgedAtMs = -Infinity;
  private wake = (): void => {};

  constructor(private readonly parts: CommitParts) {}

  /** Makes `run` take one more checkpoint, and then reject with the reason. False if there is to be none. */
  stopAfterNext(reason: unknown): boolean {
    if (this.intervalMs === undefined || this.stopRequest) return false;
    this.stopRequest = { reason };
    this.wake();
    return true;
  }

  /** Without `schedule`, the job commits only at its start and its end. */
  async run(schedule: Pick<CheckpointSettings, "intervalMs"> | undefined): Promise<void> {
    const { subtasks, checkpointer, outputs, clock } = this.parts;
    if (checkpointer && !checkpointer.restored) await this.commit("running");
    this.intervalMs = schedule && (schedule.intervalMs ?? DEFAULT_INTERVAL_MS);
    const overlapping = outputs.all.filter((sink) => sink.overlaps);
    if (schedule && schedule.intervalMs === undefined && outputs.suitsEagerCommits) {
      this.pace = new CommitPace(clock.elapsedMs());
      for (const sink of overlapping) sink.onUncommitted = () => this.wake();
    }
    void subtasks
      .each((subtask) => subtask.untilSourcesEnd())
      .then(() => {
        this.hasEnded = true;
        this.wake();
      });
    for (;;) {
      await this.resume();
      const isEarly = await this.untilDue();
      if (this.hasEnded) return this.commit("ended");
      const readsOn = overlapping.length > 0 && !this.stopRequest;
      await this.commit("running", { readsOn, isEarly });
      // What was read during that commit needs one more.
      if (this.stopRequest && !readsOn) throw this.stopRequest.reason;
    }
  }

  /** Waits for the interval, the end or a stop. True if the results that wait for a commit cut that short. */
  private async untilDue(): Promise<boolean> {
    const { subtasks, outputs, clock } = this.parts;
    let isDue = false;
    const isOver = (): boolean => isDue || this.hasEnded || this.stopRequest !== undefined;
    const cancel = this.after(this.intervalMs, () => (isDue = true));
    try {
      while (!isOver()) {
        let delayMs: number | undefined;
        if (this.pace && outputs.all.some((sink) => sink.awaitsCommit)) {
          const spareMs = Math.min(...(await this.wait(subtasks.each((subtask) => subtask.spareMs()))));
          if (isOver()) break;
          delayMs = this.pace.delayMs(clock.elapsedMs(), spareMs);
          if (delayMs === 0) return true;
        }
        await this.wait(new Promise<void>((resolve) => (this.wake = resolve))).finally(this.after(delayMs));
      }
      return false;
    } finally {
      cancel?.();
    }
  }

  /** Wakes `untilDue` after the delay, if there is one. Returns the function that cancels that. */
  private after(delayMs: number | undefined, first?: () => void): (() => void) | undefined {
    if (delayMs === undefined) return undefined;
    return this.parts.clock.after(delayMs, () => {
      first?.();
      this.wake();
    });
  }

  /** Drains the threads, and then has the sinks prepare, stores the checkpoint if there is to be one, and commits. */
  private async commit(phase: "running" | "ended", { readsOn = false, isEarly = false } = {}): Promise<void> {
    const { subtasks, checkpointer, outputs, partitions, clock, ledger } = this.parts;
    const pausedAtMs = clock.elapsedMs();
    await this.wait(subtasks.drain());
    const startMs = performance.now();
    const appends = isEarly && pausedAtMs < this.segmentStartedAtMs + DEFAULT_INTERVAL_MS;
    if (!appends) this.segmentStartedAtMs = pausedAtMs;
    const place =
      checkpointer && phase === "running"
        ? { dir: checkpointer.dir, number: checkpointer.nextNumber, appends }
        : undefined;
    const [saved, sinks] = await this.wait(
      Promise.all([subtasks.save(partitions.all, place), outputs.prepare(phase === "ended", readsOn)]),
    );
    const contents = { ...saved, sinks, ledger: ledger() };
    const syncs = [
      subtasks.each((subtask) => subtask.untilSynced()),
      ...(readsOn ? outputs.all.map((sink) => sink.sync()) : []),
    ];
    const synced = this.wait(Promise.all(syncs));
    const stored = checkpointer?.store({ ...contents, phase }, synced) ?? synced;
    const committed = stored.then(() => this.wait(outputs.commit()));
    if (readsOn) {
      for (const sink of outputs.all) sink.holdWritesUntil(committed);
      this.pace?.notePause(pausedAtMs, clock.elapsedMs());
    }
    await allEnded([committed, readsOn ? this.resume() : undefined]);
    if (!isEarly || pausedAtMs >= this.acknowledgedAtMs + ACKNOWLEDGE_EVERY_MS) {
      this.acknowledgedAtMs = pausedAtMs;
      await this.wait(subtasks.each((subtask) => subtask.commitSources()));
    }
    if (phase === "ended") await checkpointer?.store({ ...contents, phase: "finished" });
    if (checkpointer)
      this.last = { count: (this.last?.count ?? 0) + 1, atMs: clock.nowMs(), tookMs: performance.now() - startMs };
  }

  private resume(): Promise<unknown> {
    return this.wait(this.parts.subtasks.each((subtask) => subtask.resume()));
  }

  private wait<T>(promise: PromiseLike<T>): Promise<T> {
    return unlessAborted(promise, this.parts.signal);
  }
}
