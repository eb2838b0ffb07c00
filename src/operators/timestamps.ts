import { type Batch, batchOf, newColumns, type Message, packOf, recordAt, without } from "../core/batch.js";
import { Lane } from "../core/lane.js";
import { type Pack, UNPACKED } from "../core/pack.js";
import type { TimestampsNode } from "../plan/nodes.js";
import type { Mesh } from "../threads/mesh.js";
import { timestampMs } from "../time/timestamp.js";
import { type ClockFollower, quietSinceMs } from "./clock-follower.js";
import { FarStamps } from "./far-stamps.js";
import type { Emission, Operator, StepContext } from "./operator.js";
import { type Reader, readerOf } from "./selectors.js";

interface StampedLane {
  readonly lane: Lane;
  readonly far: FarStamps | undefined;
  watermarkMs: number;
  lastRecordAtMs: number;
  upstreamIdle: boolean;
  idle: boolean;
}

function nameOf({ lane }: StampedLane): string {
  return lane.partition?.lastingName ?? "";
}

/**
 * Gives each record its time, and each lane a watermark: its largest timestamp, less the out-of-orderness, less 1 ms.
 * The watermark moves after every record. The clock matters only to a lane that has gone quiet.
 */
export class Timestamps implements Operator {
  readonly stateName = "watermarks";
  readonly takesPacks: boolean;
  private readonly lanes = new Map<Lane, StampedLane>();
  private readonly columns = newColumns();
  private readonly timeOf: Reader;
  private readonly lagMs: number;
  private farLanes = 0;
  private restored = new Map<string, number>();

  constructor(
    private readonly node: TimestampsNode,
    private readonly context: StepContext,
    /** False where the input has watermarks from an earlier timestamp step, which these replace. */
    private readonly trustsWatermarks: boolean,
    private readonly follower: ClockFollower,
    private readonly mesh: Mesh | undefined,
  ) {
    this.takesPacks = typeof node.timestamp === "string";
    this.timeOf = readerOf(node.timestamp);
    this.lagMs = (node.outOfOrdernessMs ?? 0) + 1;
  }

  *receive(message: Message): Generator<Emission> {
    if (message.kind === "open") this.open(message.lane);
    const state = this.lanes.get(message.lane)!;
    if (message.kind === "close") this.lanes.delete(message.lane);
    yield message.kind === "batch" ? this.stamp(message, state) : { kind: message.kind, lane: state.lane };
  }

  *onStart(): Generator<Emission> {
    for (const state of this.lanes.values()) {
      state.watermarkMs = this.restored.get(nameOf(state)) ?? state.watermarkMs;
      if (state.watermarkMs === -Infinity) continue;
      if (state.lane.partition) state.lane.partition.watermarkMs = state.watermarkMs;
      this.follower.sawRecords(state.watermarkMs + this.lagMs);
      yield batchOf(state);
    }
  }

  save(): [string, number][] {
    return [...this.lanes.values()].map((state) => [nameOf(state), state.watermarkMs]);
  }

  restore(saved: readonly unknown[]): void {
    // Of lanes with one name, the lowest counts.
    this.restored = new Map((saved.flat() as [string, number][]).sort(([, a], [, b]) => (a < b ? 1 : -1)));
  }

  *onClock(): Generator<Emission> {
    const followedMs = this.follower.eventTimeMs() - this.lagMs;
    for (const state of this.lanes.values()) {
      const idle = this.isIdle(state);
      const own = { inputMs: state.lane.upstream[0].watermarkMs, stampedMs: state.watermarkMs };
      const watermarkMs = Math.max(state.far?.exchange(own) ?? state.watermarkMs, followedMs);
      if (idle === state.idle && watermarkMs === state.watermarkMs) continue;
      state.idle = idle;
      state.watermarkMs = watermarkMs;
      yield batchOf(state);
    }
  }

  private open(input: Lane): void {
    const lane = new Lane([input], this.lagMs, input.partition);
    lane.stamped = true;
    const lastRecordAtMs = this.context.quietMs();
    const { mesh, context } = this;
    const far =
      mesh && !input.partition
        ? new FarStamps(mesh, `stamps ${context.name} ${this.farLanes++}`, context.quietMs.bind(context))
        : undefined;
    this.lanes.set(input, { lane, far, watermarkMs: -Infinity, lastRecordAtMs, upstreamIdle: false, idle: false });
    this.follower.watch(lane);
  }

  private isIdle(state: StampedLane): boolean {
    if (state.upstreamIdle) return true;
    if (this.node.idleAfterMs === Infinity) return false;
    return this.context.quietMs() - quietSinceMs([state.lane], state.lastRecordAtMs) >= this.node.idleAfterMs;
  }

  /** Gives the indexes of the records that have no time, and leaves NaN for them. */
  private readTimes(batch: Batch): number[] {
    const { timeOf } = this;
    const { values, rows } = batch;
    const { times } = this.columns;
    const field = this.node.timestamp as string;
    const dropped: number[] = [];
    const pack = packOf(batch);
    if (pack?.readTimes(field, rows, values.length, times)) return dropped;
    for (let index = 0; index < values.length; index++) {
      try {
        if (rows[index] === UNPACKED) times[index] = timestampMs(timeOf(values[index], UNPACKED));
        else if (!pack || Number.isNaN(times[index])) times[index] = (values[index] as Pack).timeMs(rows[index], field);
      } catch (error) {
        this.context.fail(error, recordAt(batch, index), batch.origins[index]);
        times[index] = NaN;
        dropped.push(index);
      }
    }
    return dropped;
  }

  /** Gives the watermark after the batch. */
  private writeWatermarks({ values: { length }, origins }: Batch, beforeMs: number): number {
    const { lagMs, context } = this;
    const { times, watermarks } = this.columns;
    const latestBelievedMs = context.clock.nowMs() + this.node.maxClockSkewMs;
    let watermarkMs = +beforeMs;
    for (let index = 0; index < length; index++) {
      const timeMs = times[index];
      watermarks[index] = watermarkMs;
      if (timeMs > latestBelievedMs) context.partitionOf(origins[index]).ledger.aheadOfClock++;
      else if (timeMs - lagMs > watermarkMs) watermarkMs = timeMs - lagMs;
    }
    return watermarkMs;
  }

  private stamp(batch: Batch, state: StampedLane): Batch {
    const { lagMs, context } = this;
    const { values } = batch;
    const { times, watermarks } = this.columns;
    const dropped = this.readTimes(batch);
    const watermarkMs = this.writeWatermarks(batch, state.watermarkMs);
    if (values.length > 0) {
      state.lastRecordAtMs = context.quietMs();
      this.follower.sawRecords(watermarkMs > state.watermarkMs ? watermarkMs + lagMs : -Infinity);
    }
    state.watermarkMs = this.trustsWatermarks ? Math.max(watermarkMs, batch.watermarkMs) : watermarkMs;
    state.upstreamIdle = batch.idle;
    // Only the clock makes a lane idle, after the event loop has had its chance to show new input.
    state.idle = batch.idle || (state.idle && values.length === 0);
    if (state.lane.partition) state.lane.partition.watermarkMs = state.watermarkMs;
    return without(batchOf(state, { ...batch, times, watermarks }), dropped, this.columns);
  }
}
