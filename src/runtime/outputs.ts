import type { DeadLetter } from "../contracts/dead-letter.js";
import type { Sink, SinkContext } from "../contracts/sink.js";
import { rowsOfRecords } from "../data/chunk.js";
import { printable } from "../util/errors.js";
import type { Checkpointer } from "./checkpointer.js";
import { type AnySink, ManagedSink } from "./sinks.js";

const COMMIT_EVERY_MS = 1000;

/** A sink that writes a file says which, once it has made it. */
export type DeadLetterSink = Sink<DeadLetter> & { readonly path?: string };

/** A job's sinks and its dead letters, which commit together. */
export class Outputs {
  readonly all: readonly AnySink[];
  onDeadLetters: ((letters: readonly DeadLetter[]) => void) | undefined;
  private readonly letters: ManagedSink<DeadLetter>;
  /** Letters come from every thread at any time, and a sink takes one call at a time. */
  private lettersTurn: Promise<unknown> = Promise.resolve();
  private nextCommitMs = 0;

  constructor(
    private readonly deadLetters: DeadLetterSink,
    sinks: readonly AnySink[],
    private readonly notify: (notice: string) => void,
  ) {
    this.letters = new ManagedSink("dead letters", deadLetters);
    this.all = [this.letters, ...sinks];
  }

  async open(context: Pick<SinkContext, "mode" | "signal">, checkpointer: Checkpointer | undefined): Promise<void> {
    for (const sink of this.all) {
      context.signal.throwIfAborted();
      const checkpoints = await checkpointer?.contextOf(sink);
      await sink.open({ ...context, checkpoints, notify: this.notify }, sink !== this.letters);
    }
    await this.commit();
  }

  writeDeadLetters(letters: readonly DeadLetter[], first: string): Promise<void> {
    this.onDeadLetters?.(letters);
    return this.inTurn(async () => {
      const hadFile = this.deadLetters.path !== undefined;
      await this.letters.write(rowsOfRecords(letters));
      const { path } = this.deadLetters;
      if (!hadFile && path !== undefined)
        this.notify(`Records are being set aside in ${printable(path)}, starting with ${first}`);
    });
  }

  /** What each sink gave, by name. No sink commits before all have prepared. */
  async prepare(isLast: boolean): Promise<Map<string, unknown>> {
    const prepared = new Map<string, unknown>();
    for (const sink of this.all) prepared.set(sink.name, await sink.prepare(isLast));
    return prepared;
  }

  async commit(): Promise<void> {
    for (const sink of this.all) await sink.commit();
  }

  /** For a job without checkpoints. */
  commitIfDue(elapsedMs: number): Promise<void> | undefined {
    if (elapsedMs < this.nextCommitMs) return undefined;
    this.nextCommitMs = elapsedMs + COMMIT_EVERY_MS;
    return this.inTurn(() => this.commitWritten(true));
  }

  /** Commits the dead letters, and if asked the results. A sink that a stop caught in mid-call can only be closed. */
  async commitWritten(withResults: boolean): Promise<void> {
    const sinks = (withResults ? this.all : [this.letters]).filter((sink) => sink.hasUncommitted);
    for (const sink of sinks) await sink.prepare(false);
    for (const sink of sinks) await sink.commit();
  }

  /** Closes every sink, and then throws the first failure. */
  async close(): Promise<void> {
    for (const outcome of await Promise.allSettled(this.all.map((sink) => sink.close()))) {
      if (outcome.status === "rejected") throw outcome.reason;
    }
  }

  private inTurn(run: () => Promise<void>): Promise<void> {
    const turn = this.lettersTurn.then(run);
    this.lettersTurn = turn.catch(() => {});
    return turn;
  }
}
