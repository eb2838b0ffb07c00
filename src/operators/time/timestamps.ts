import { type Batch, batchOf, columnsFor, type Message, newColumns, recordAt, without } from "../../data/batch.js";
import { Substream } from "../../data/substream.js";
import { isClosure } from "../../plan/expr.js";
import type { TimestampsNode } from "../../plan/nodes.js";
import { newRowOrder, type RowOrder } from "../../time/row-order.js";
import type { Transport } from "../../transport/transport.js";
import type { Emission, Operator, StepContext } from "../operator.js";
import { MissingTimes } from "./missing-times.js";
import { RemoteWatermarks } from "./remote-watermarks.js";
import { RecordTimeReader } from "./time-reader.js";

interface StampedSubstream {
  readonly substream: Substream;
  readonly remote: RemoteWatermarks | undefined;
  order: RowOrder | undefined;
  watermarkMs: number;
  lastRecordAtMs: number;
  upstreamIdle: boolean;
  idle: boolean;
}

export type SavedWatermark = [name: string, watermarkMs: number, order?: RowOrder];

function nameOf({ substream }: StampedSubstream): string {
  return substream.partition?.stableId ?? "";
}

/**
 * Gives each record its time, and each substream a watermark: its largest timestamp, less the out-of-orderness, less 1 ms.
 * The watermark moves after every record. The clock matters only to a substream that has gone quiet.
 */
export class Timestamps implements Operator {
  readonly stateName = "watermarks";
  readonly takesChunks: boolean;
  private readonly substreams = new Map<Substream, StampedSubstream>();
  private columns = newColumns();
  private readonly reader: RecordTimeReader;
  private readonly missing: MissingTimes;
  private readonly lagMs: number;
  private remoteSubstreams = 0;
  private hasToldDoubt = false;
  private restored = new Map<string, SavedWatermark>();

  constructor(
    private readonly node: TimestampsNode,
    private readonly context: StepContext,
    /** False where the input has watermarks from an earlier timestamp step, which these replace. */
    private readonly trustsWatermarks: boolean,
    private readonly transport: Transport | undefined,
  ) {
    this.takesChunks = !isClosure(node.timestamp);
    this.reader = new RecordTimeReader(node.timestamp, context.name);
    this.missing = new MissingTimes(context, isClosure(node.timestamp));
    this.lagMs = (node.outOfOrdernessMs ?? 0) + 1;
  }

  *receive(message: Message): Generator<Emission> {
    if (message.kind === "open") this.open(message.substream);
    const state = this.substreams.get(message.substream)!;
    if (message.kind === "close") this.substreams.delete(message.substream);
    this.missing.check(this.substreams.size === 0);
    yield message.kind === "batch" ? this.stamp(message, state) : { kind: message.kind, substream: state.substream };
  }

  *onStart(): Generator<Emission> {
    for (const state of this.substreams.values()) {
      const [, watermarkMs = state.watermarkMs, order = state.order] = this.restored.get(nameOf(state)) ?? [];
      state.watermarkMs = watermarkMs;
      state.order &&= order;
      if (state.watermarkMs === -Infinity) continue;
      this.missing.isRuledOut = true;
      if (state.substream.partition) state.substream.partition.watermarkMs = state.watermarkMs;
      // The first record after a resume is not the input's first, so the newest one before it stands in.
      this.reader.parser.noteEarlier(state.watermarkMs + this.lagMs);
      yield batchOf(state);
    }
  }

  save(): SavedWatermark[] {
    return [...this.substreams.values()].map((state) => [
      nameOf(state),
      state.watermarkMs,
      state.order && { ...state.order },
    ]);
  }

  restore(saved: readonly unknown[]): void {
    // Of substreams with one name, the lowest counts.
    this.restored = new Map(
      (saved.flat() as SavedWatermark[]).sort(([, a], [, b]) => (a < b ? 1 : -1)).map((each) => [each[0], each]),
    );
  }

  *onClock(): Generator<Emission> {
    for (const state of this.substreams.values()) {
      const idle = this.isIdle(state);
      const own = { inputMs: state.substream.upstream[0].watermarkMs, stampedMs: state.watermarkMs };
      const watermarkMs = state.remote?.exchange(own) ?? state.watermarkMs;
      if (idle === state.idle && watermarkMs === state.watermarkMs) continue;
      state.idle = idle;
      state.watermarkMs = watermarkMs;
      yield batchOf(state);
    }
  }

  private open(input: Substream): void {
    const substream = new Substream([input], this.lagMs, input.partition);
    substream.stamped = true;
    const lastRecordAtMs = this.context.quietMs();
    const { transport, context } = this;
    const remote =
      transport && !input.partition
        ? new RemoteWatermarks(
            transport,
            `stamps ${context.name} ${this.remoteSubstreams++}`,
            context.quietMs.bind(context),
          )
        : undefined;
    this.substreams.set(input, {
      substream,
      remote,
      order: this.reader.parser.order && newRowOrder(),
      watermarkMs: -Infinity,
      lastRecordAtMs,
      upstreamIdle: false,
      idle: false,
    });
  }

  private isIdle(state: StampedSubstream): boolean {
    if (state.upstreamIdle) return true;
    if (this.node.idleAfterMs === Infinity) return false;
    return this.context.quietMs() - state.substream.quietSinceMs(state.lastRecordAtMs) >= this.node.idleAfterMs;
  }

  /** Gives the indexes of the records that have no time, and leaves NaN for them. */
  private readTimes(batch: Batch): number[] {
    const { reader, columns } = this;
    const { values, rows } = batch;
    const { times } = columns;
    const dropped: number[] = [];

    for (let index = 0; index < values.length; index++) {
      try {
        reader.readInto(columns, index, values[index], rows[index]);
      } catch (error) {
        const record = recordAt(batch, index);
        if (reader.wasUndefined(record)) this.missing.count++;
        else this.missing.isRuledOut = true;
        this.context.fail(error, record, batch.origins[index]);
        times[index] = NaN;
        dropped.push(index);
      }
    }
    return dropped;
  }

  /** Gives the watermark after the batch. */
  private writeWatermarks(
    { values: { length }, origins, substream }: Batch,
    times: Float64Array,
    beforeMs: number,
  ): number {
    const { lagMs, context } = this;
    const { watermarks } = this.columns;
    const latestBelievedMs = context.clock.nowMs() + this.node.maxClockSkewMs;
    let watermarkMs = +beforeMs;
    let ahead = 0;
    for (let index = 0; index < length; index++) {
      const timeMs = times[index];
      watermarks[index] = watermarkMs;
      if (timeMs > latestBelievedMs) {
        context.partitionOf(origins[index]).ledger.aheadOfClock++;
        ahead++;
      } else if (timeMs - lagMs > watermarkMs) watermarkMs = timeMs - lagMs;
    }
    const { partition } = substream;
    if (partition && length > 0)
      partition.aheadOfClockRun = ahead && Math.max(0, (partition.aheadOfClockRun ?? 0) + ahead - (length - ahead));
    return watermarkMs;
  }

  private stamp(batch: Batch, state: StampedSubstream): Batch {
    const { context } = this;
    const { values } = batch;
    this.columns = columnsFor(batch, this.columns);
    context.zones.see(this.node, batch);
    this.reader.parser.order = state.order;
    const ready = this.reader.columnOf(batch);
    const dropped = ready ? [] : this.readTimes(batch);
    if (dropped.length < values.length) this.missing.isRuledOut = true;
    const { times, nanos } = ready ?? this.columns;
    const { watermarks } = this.columns;
    const watermarkMs = this.writeWatermarks(batch, times, state.watermarkMs);
    const doubt = this.hasToldDoubt ? undefined : this.reader.doubt;
    if (doubt) context.notify(doubt);
    this.hasToldDoubt ||= doubt !== undefined;
    if (values.length > 0) state.lastRecordAtMs = context.quietMs();
    state.watermarkMs = this.trustsWatermarks ? Math.max(watermarkMs, batch.watermarkMs) : watermarkMs;
    state.upstreamIdle = batch.idle;
    // Only the clock makes a substream idle, after the event loop has had its chance to show new input.
    state.idle = batch.idle || (state.idle && values.length === 0 && this.isIdle(state));
    if (state.substream.partition) state.substream.partition.watermarkMs = state.watermarkMs;
    return without(batchOf(state, { ...batch, times, nanos, watermarks }), dropped, this.columns);
  }
}
