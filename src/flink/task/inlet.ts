import { type Batch, batchOf, END_OF_TIME, type Message } from "../../data/batch.js";
import { Substream } from "../../data/substream.js";
import { RemoteSubstream } from "../../operators/exchange/remote-substream.js";
import { SiblingIdleness } from "../../operators/exchange/sibling-idleness.js";
import type { Emission, Exchange, StepContext } from "../../operators/operator.js";
import { messagesOf } from "../../transport/channel-writer.js";
import type { Envelope } from "../../transport/transport.js";
import type { Contents } from "./outlet.js";
import { RemoteTime } from "./remote-time.js";

/** A task that makes some of a step's input. */
export interface Sender {
  /** What a notice calls it. */
  readonly label: string;
  /** For a task of a keyed step, the names of all that step's tasks. They have one input watermark between them. */
  readonly siblings?: readonly string[];
  /** For such a task: whether a sibling, or a task whose records reach it too, is known to be busy. */
  readonly hasBusyPeer?: () => boolean;
}

/** Gives one input of a step, as a substream from each task that sends it, or as each substream that those tasks have. */
export class Inlet implements Exchange {
  readonly takesChunks = true;
  readonly stateName: string;
  readonly time: RemoteTime;
  onFirstKey: ((key: unknown) => void) | undefined;
  /** By sender and then by number. */
  private readonly substreams = new Map<string, RemoteSubstream[]>();
  /** Those whose watermarks come from timestamps that their senders have given. */
  private readonly restamped = new Set<Substream>();
  private readonly idleness = new SiblingIdleness();
  private readonly caughtUp = new Set<string>();
  private opened = 0;

  constructor(
    private readonly input: number,
    /** By name. */
    private readonly senders: ReadonlyMap<string, Sender>,
    private readonly subtask: number,
    private readonly context: StepContext,
  ) {
    this.stateName = `running time ${input}`;
    this.time = new RemoteTime(context);
    for (const sender of senders.keys()) this.substreamOf(sender, 0);
  }

  *onOpen(): Generator<Emission> {
    for (const [substream] of this.substreams.values()) yield { kind: "open", substream };
  }

  /** The time for which the job is down is no silence, so a resume goes on from here. */
  save(): number {
    return this.time.runningMs;
  }

  restore(saved: readonly unknown[]): void {
    this.time.runOnFrom(Math.max(...(saved as number[])));
  }

  receive(): Emission[] {
    return [];
  }

  /** The envelope holds what one of the generators below gives. */
  accept({ body }: Envelope): Iterable<Emission> {
    return body as Iterable<Emission>;
  }

  flush(): void {}

  *read(sender: string, contents: Contents, bytes: Buffer): Generator<Message> {
    const { context } = this;
    if (contents.kind === "first keys") return contents.keys.forEach((key) => this.onFirstKey?.(key));
    if (contents.kind === "caught up") return void this.caughtUp.add(sender);
    const substream = this.substreamOf(sender, contents.substream);
    if (contents.kind === "status") {
      if (contents.time) this.time.hear(substream, contents.time);
      return substream.hear(contents.status, this.subtask, context.quietMs());
    }
    if (contents.kind === "open") {
      substream.rank = 2 * contents.rank + this.input;
      if (contents.isRestamped) this.restamped.add(substream);
      return yield { kind: "open", substream };
    }
    const siblings = this.senders.get(sender)?.siblings;
    for (const message of messagesOf({ bytes, body: contents.batch }, substream, context.memory.codec)) {
      if (message.kind === "batch") substream.received += message.values.length;
      if (message.kind === "batch" && siblings)
        yield* this.idleness.pass(message, this.alike(siblings, contents.substream));
      else yield message;
    }
  }

  /** Whether any of these tasks may have records on their way here. */
  isBusy(senders: readonly string[]): boolean {
    return senders.some((sender) => this.substreams.get(sender)!.some(({ isBusy }) => isBusy));
  }

  /** Gives records that waited in a checkpoint, as a substream that goes before others with its watermark. */
  *requeue(batches: Iterable<Partial<Batch>>): Generator<Emission> {
    const substream = this.newSubstream({ label: "the checkpoint" });
    substream.rank = -1;
    yield { kind: "open", substream };
    for (const batch of batches) {
      const watermarkMs = batch.watermarks![batch.values!.length - 1];
      yield batchOf({ substream, watermarkMs, idle: false }, batch);
    }
    yield { kind: "close", substream };
  }

  /**
   * Takes the tasks of a stage that gives its results new timestamps, where one without results would hold time back for
   * ever. At a barrier they have all taken the same input, so a single task would have the highest of their watermarks.
   * A substream that has kept its timestamps is left as it is.
   */
  *level(senders: readonly string[]): Generator<Emission> {
    for (let number = 0; senders.some((sender) => number < this.substreams.get(sender)!.length); number++) {
      const open = this.alike(senders, number).filter((substream) => this.restamped.has(substream));
      const watermarkMs = Math.max(...open.map((substream) => substream.watermarkMs));
      for (const substream of watermarkMs < END_OF_TIME ? open : [])
        if (substream.watermarkMs < watermarkMs) yield batchOf({ substream, watermarkMs, idle: substream.idle });
    }
  }

  /** Whether a sender of a broadcast has given all that its source had at the start. */
  hasCaughtUp(sender: string): boolean {
    return this.caughtUp.has(sender) || this.substreamOf(sender, 0).closed;
  }

  /** Nothing, if the input has ended. */
  *emptyBatch(): Generator<Emission> {
    const substream = [...this.substreams.values()].flat().find(({ closed }) => !closed);
    if (substream) yield batchOf({ substream, watermarkMs: substream.watermarkMs, idle: substream.idle });
  }

  /** Ends the substreams of all senders but these. */
  *closeAllBut(senders: ReadonlySet<string>): Generator<Emission> {
    for (const [sender, substreams] of this.substreams) {
      for (const substream of senders.has(sender) ? [] : substreams)
        if (!substream.closed) yield { kind: "close", substream };
    }
  }

  /** The open substreams with one number from the tasks of a stage. They have come by the same steps. */
  private alike(senders: readonly string[], number: number): RemoteSubstream[] {
    return senders.flatMap((sender) => this.substreams.get(sender)![number] ?? []).filter(({ closed }) => !closed);
  }

  private substreamOf(sender: string, number: number): RemoteSubstream {
    if (!this.substreams.has(sender)) this.substreams.set(sender, []);
    return (this.substreams.get(sender)![number] ??= this.newSubstream(this.senders.get(sender)));
  }

  /** A merge tells its queues apart by the ids of their partitions. */
  private newSubstream({ label, hasBusyPeer }: Sender = { label: "another task" }): RemoteSubstream {
    const substream = new RemoteSubstream(new Substream([]));
    substream.hasBusyPeer = hasBusyPeer;
    Object.assign(substream.partition!, { label, stableId: String(this.opened++) });
    return substream;
  }
}
