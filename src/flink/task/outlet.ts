import { type Batch, batchOf, type Message } from "../../data/batch.js";
import type { Substream } from "../../data/substream.js";
import type { KeyRouter } from "../../operators/exchange/key-router.js";
import { noteOf, RemoteSubstream } from "../../operators/exchange/remote-substream.js";
import type { Emission, Exchange, StepContext } from "../../operators/operator.js";
import { NO_PROGRESS } from "../../operators/order/spill-queue.js";
import { instantMs } from "../../operators/table/table-input.js";
import type { InputTime } from "../../operators/time/clock-follower.js";
import { ChannelWriter } from "../../transport/channel-writer.js";
import type { Shuffle, Target } from "./shuffle.js";

const STATUS_EVERY_MS = 1000;

/** What an outlet sends its inlets. A sender's substream 0 is open from the start. */
export type Contents =
  | Readonly<{ kind: "batch"; substream: number; batch: unknown }>
  | Readonly<{ kind: "open"; substream: number; rank: number; isRestamped: boolean }>
  | Readonly<{ kind: "caught up" }>
  | Readonly<{ kind: "first keys"; keys: readonly unknown[] }>
  | Readonly<{ kind: "status"; substream: number; status: ReturnType<typeof noteOf>; time: InputTime | undefined }>;

export interface OutletSettings {
  readonly target: Target;
  readonly input: number;
  /** The tasks that get parcels. Each gets every record, unless there is a router. */
  readonly receivers: readonly number[];
  readonly router?: KeyRouter;
  readonly takesChunks: boolean;
  /** Set where the receivers must see each substream. Otherwise a merge in front of the outlet has made one of them. */
  readonly rankOf?: (substream: Substream) => number;
  /** True if the task may be given a partition later, so that having none is no end. */
  readonly mayGainInput: boolean;
  /** True if a parcel that is not full waits for `sendGathered`, and does not leave whenever the subtask pauses. */
  readonly gathers: boolean;
  /** True if the receivers should hear who holds time back. */
  readonly tellsStatus: boolean;
  /** Set under `followClockAfter`. */
  readonly timeOf?: () => InputTime;
  /** True for a table, whose watermark is the instant up to which it is known to be complete. */
  readonly isTable: boolean;
}

/** What has been given to the writers of one substream. */
interface Sent {
  /** By receiver. */
  readonly records: number[];
  watermarkMs: number;
  idle: boolean;
}

/** Whether its watermark comes from timestamps that this task has given. */
function isRestamped(substream: Substream): boolean {
  return !(substream instanceof RemoteSubstream) && (substream.stamped || substream.upstream.some(isRestamped));
}

/** Sends one input of a later stage's step to its tasks, in batches. Every task gets every watermark. */
export class Outlet implements Exchange {
  readonly takesChunks: boolean;
  private readonly writers: readonly ChannelWriter[];
  /** By the number of a substream. */
  private readonly sent: Sent[];
  private readonly numbers = new Map<Substream, number>();
  /** The substream that the writers gather for. */
  private current = 0;
  private toldAtMs = -Infinity;

  constructor(
    private readonly shuffle: Shuffle,
    private readonly settings: OutletSettings,
    private readonly context: StepContext,
  ) {
    const send = (task: number, _channel: number, bytes: Uint8Array, batch: unknown): void =>
      this.post(task, { kind: "batch", substream: this.current, batch }, bytes);
    this.takesChunks = settings.takesChunks;
    this.writers = settings.receivers.map((task) => new ChannelWriter({ codec: shuffle.codec, send }, 0, task));
    this.sent = [this.nothingSent()];
  }

  /** Where each substream is sent, substream 0 holds time back only until all the others are known. */
  onStart(): Emission[] {
    const { rankOf, mayGainInput } = this.settings;
    if (!rankOf && this.numbers.size > 0) return [];
    if (mayGainInput) this.sendProgress(true);
    else this.close(0);
    return [];
  }

  receive(message: Message): Emission[] {
    if (message.kind === "open") this.open(message.substream);
    else if (message.kind === "batch") this.add(message);
    else {
      this.tellStatus([message.substream]);
      this.close(this.numbers.get(message.substream)!);
    }
    return [];
  }

  onClock(): Emission[] {
    const { isTable, mayGainInput } = this.settings;
    if (isTable && mayGainInput && this.numbers.size === 0) this.sendProgress(true, instantMs());
    this.tellStatus([...this.numbers.keys()].filter(({ closed }) => !closed));
    return [];
  }

  accept(): Emission[] {
    return [];
  }

  flush(): void {
    if (!this.settings.gathers) this.sendGathered();
  }

  sendGathered(): void {
    for (const writer of this.writers) writer.flush();
  }

  /** See broadcast-catch-up.ts. */
  tellCaughtUp(): void {
    this.sendGathered();
    this.postToAll({ kind: "caught up" });
  }

  private open(substream: Substream): void {
    const { rankOf } = this.settings;
    const number = rankOf ? this.numbers.size + 1 : 0;
    this.numbers.set(substream, number);
    if (!rankOf) return this.sendProgress(false);
    this.sent[number] = this.nothingSent();
    this.postToAll({ kind: "open", substream: number, rank: rankOf(substream), isRestamped: isRestamped(substream) });
  }

  private add(batch: Batch): void {
    const { router } = this.settings;
    this.turnTo(this.numbers.get(batch.substream)!);
    router?.route(batch);
    if (router && router.firstKeys.length > 0) this.postToAll({ kind: "first keys", keys: router.firstKeys.splice(0) });
    this.write(batch, router);
  }

  private write(batch: Batch, router?: KeyRouter): void {
    const sent = this.sent[this.current];
    sent.watermarkMs = batch.watermarkMs;
    sent.idle = batch.idle;
    for (const [at, writer] of this.writers.entries()) {
      const count = router ? router.counts[at] : batch.values.length;
      sent.records[at] += count;
      writer.add(batch, router?.indexes[at], count);
    }
  }

  private close(number: number): void {
    this.turnTo(number);
    for (const writer of this.writers) writer.flush(true);
  }

  private sendProgress(idle: boolean, watermarkMs = -Infinity): void {
    this.write(batchOf({ ...NO_PROGRESS, idle, watermarkMs }));
  }

  private tellStatus(substreams: readonly Substream[]): void {
    const { tellsStatus, timeOf } = this.settings;
    // Unless time follows the clock, a status only words notices, and every task would send all others ten a second.
    if (!tellsStatus || (!timeOf && performance.now() < this.toldAtMs + STATUS_EVERY_MS)) return;
    this.toldAtMs = performance.now();
    for (const substream of substreams) {
      const number = this.numbers.get(substream)!;
      const status = noteOf(substream, this.context.quietMs(), this.sent[number].records);
      this.postToAll({ kind: "status", substream: number, status, time: timeOf?.() });
    }
  }

  private nothingSent(): Sent {
    return { records: this.writers.map(() => 0), watermarkMs: -Infinity, idle: false };
  }

  private turnTo(number: number): void {
    if (number !== this.current) for (const writer of this.writers) writer.changeSubstream(this.sent[number]);
    this.current = number;
  }

  private post(task: number, contents: Contents, bytes?: Uint8Array): void {
    const { target, input } = this.settings;
    this.shuffle.postParcel(target, task, { input, contents }, bytes);
  }

  private postToAll(contents: Contents): void {
    for (const task of this.settings.receivers) this.post(task, contents);
  }
}
