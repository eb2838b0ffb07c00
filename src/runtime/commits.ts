import type { Clock } from "../util/clock.js";
import type { Ledger } from "../data/ledger.js";
import type { Checkpointer } from "./checkpointer.js";
import type { Outputs } from "./outputs.js";
import { unlessAborted } from "./scheduler.js";
import type { Partitions } from "./partitions.js";
import type { Subtasks } from "./subtasks.js";

export interface CommitParts {
  readonly subtasks: Subtasks;
  readonly outputs: Outputs;
  readonly partitions: Partitions;
  readonly checkpointer: Checkpointer | undefined;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly ledger: () => Ledger;
}

/** Lets an open job read, and pauses it to commit: for each checkpoint, and at the end. */
export class Commits {
  /** The last checkpoint, and how many this run has taken. */
  last: { count: number; atMs: number; tookMs: number } | undefined;
  private intervalMs: number | undefined;
  private stopRequest: { reason: unknown } | undefined;
  private wake = (): void => {};

  constructor(private readonly parts: CommitParts) {}

  /** Makes `run` take one more checkpoint, and then reject with the reason. False if there is to be none. */
  stopAfterNext(reason: unknown): boolean {
    if (this.intervalMs === undefined || this.stopRequest) return false;
    this.stopRequest = { reason };
    this.wake();
    return true;
  }

  async run(intervalMs: number | undefined): Promise<void> {
    const { subtasks, checkpointer, clock } = this.parts;
    if (checkpointer && !checkpointer.restored) await this.commit("running");
    this.intervalMs = intervalMs;
    let ended = false;
    void subtasks
      .each((subtask) => subtask.untilSourcesEnd())
      .then(() => {
        ended = true;
        this.wake();
      });
    for (;;) {
      await this.wait(subtasks.each((subtask) => subtask.resume()));
      const cancel = intervalMs === undefined ? undefined : clock.after(intervalMs, () => this.wake());
      if (!ended && !this.stopRequest)
        await this.wait(new Promise<void>((resolve) => (this.wake = resolve))).finally(cancel);
      else cancel?.();
      if (ended) return this.commit("ended");
      await this.commit("running");
      if (this.stopRequest) throw this.stopRequest.reason;
    }
  }

  /** Drains the threads, and then has the sinks prepare, stores the checkpoint if there is to be one, and commits. */
  private async commit(phase: "running" | "ended"): Promise<void> {
    const { subtasks, checkpointer, outputs, partitions, clock, ledger } = this.parts;
    await this.wait(subtasks.drain());
    const startMs = performance.now();
    const place =
      checkpointer && phase === "running" ? { dir: checkpointer.dir, number: checkpointer.nextNumber } : undefined;
    const [saved, sinks] = await this.wait(
      Promise.all([subtasks.save(partitions.all, place), outputs.prepare(phase === "ended")]),
    );
    const contents = { ...saved, sinks, ledger: ledger() };
    await checkpointer?.store({ ...contents, phase });
    await this.wait(outputs.commit());
    await this.wait(subtasks.each((subtask) => subtask.commitSources()));
    if (phase === "ended") await checkpointer?.store({ ...contents, phase: "finished" });
    if (checkpointer)
      this.last = { count: (this.last?.count ?? 0) + 1, atMs: clock.nowMs(), tookMs: performance.now() - startMs };
  }

  private wait<T>(promise: PromiseLike<T>): Promise<T> {
    return unlessAborted(promise, this.parts.signal);
  }
}
