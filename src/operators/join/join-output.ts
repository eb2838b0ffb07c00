import {
  type Batch,
  BATCH_SIZE,
  batchOf,
  type Columns,
  newColumns,
  type Progress,
  rowsOfChunk,
  without,
} from "../../data/batch.js";
import { prefetch } from "../../data/prefetch.js";
import { sideRowsOf } from "../../data/projected-vectors.js";
import type { Substream } from "../../data/substream.js";
import type { JoinFunction, JoinOutputSpec } from "../../plan/nodes.js";
import type { HeldRecords } from "../../state/held-records.js";
import type { KeyTable } from "../../state/key-table.js";
import type { SlotGroups } from "../../state/slot-groups.js";
import type { TimeWindow } from "../../time/window-grid.js";
import { NONE } from "../../util/growable.js";
import type { StepContext } from "../operator.js";
import { Projector } from "../project.js";
import { Results } from "../results.js";
import { GuardedFunction } from "./guarded-function.js";
import { SpilledGroups } from "./spilled-groups.js";

/** The records that groups name by their slots. Slot NONE is null, with the time -Infinity. */
export type SlotRecords = Pick<HeldRecords, "timeOf" | "nanosIn" | "hasNanos" | "originOf" | "recordsIn" | "rowsIn"> &
  Partial<Pick<HeldRecords, "onDisk">>;

/**
 * Turns a join's groups into results: by a projection, or by the user's function for each group or pair. Records are
 * scattered in memory, so the pairs are listed first, and what they need is fetched in short loops in which the processor
 * waits for many loads at once.
 */
export class JoinOutput {
  private readonly results = new Results(
    (error) => this.fail(error),
    () => this.function?.handOver(),
  );
  private readonly projector: Projector | undefined;
  private readonly function: GuardedFunction | undefined;
  private groups!: SlotGroups;
  private held!: SlotRecords;
  /** By offset into the groups' slots. */
  private values: unknown[] = [];
  /** By group. */
  private keys: unknown[] = [];
  // The calls that are listed: for each its group, the offsets of its first left and right, and its result's stamps.
  private listed = 0;
  private readonly groupNumbers: Int32Array;
  private readonly lefts: Int32Array;
  private readonly rights: Int32Array;
  private readonly times: Float64Array;
  private nanos: Int32Array | undefined;
  private readonly origins: Float64Array;
  private readonly watermarks: Float64Array;
  private readonly sideSlots: Int32Array;
  private keptColumns: Columns | undefined;
  /** How many of them have been made. */
  private called = 0;
  private calledGroup: { left: unknown[]; right: unknown[] } | undefined;
  // The next pair to list.
  private group = 0;
  private left = 0;
  private right = 0;

  constructor(
    private readonly spec: JoinOutputSpec,
    private readonly context: StepContext,
    /** False if no later step reads the results' times. */
    private readonly needsTimes = true,
    private readonly hasLeftTimes = false,
    /** More than BATCH_SIZE only for a projection that goes straight to sinks. */
    readonly batchSize = BATCH_SIZE,
  ) {
    this.groupNumbers = new Int32Array(batchSize);
    this.lefts = new Int32Array(batchSize);
    this.rights = new Int32Array(batchSize);
    this.times = new Float64Array(batchSize);
    this.origins = new Float64Array(batchSize);
    this.watermarks = new Float64Array(batchSize);
    this.sideSlots = new Int32Array(batchSize);
    this.projector = spec.kind === "projection" ? new Projector(spec.projection, context) : undefined;
    this.function = spec.kind === "closure" ? new GuardedFunction(spec, context.name) : undefined;
  }

  /** A user's function is given each result's time, and its failure names the origins of both records. */
  get readsTimes(): boolean {
    return this.needsTimes || this.spec.kind === "closure";
  }

  /** Gives the groups' results. A function's last few may stay behind until `finish`. */
  *run(groups: SlotGroups, held: SlotRecords, keys: Pick<KeyTable, "keysOf">, substream: Substream): Generator<Batch> {
    const join = this.function?.guarded;
    this.groups = groups;
    this.held = held;
    this.results.substream = substream;
    const spilled = join && held.onDisk ? new SpilledGroups(groups, held) : undefined;
    if (join?.takes === "group") spilled?.readAll(this.context.memory.headroom);
    if (join) {
      this.values = spilled?.values ?? held.recordsIn(groups.slots, groups.slotCount);
      this.keys = keys.keysOf(groups.keyIds, groups.size);
      prefetch(this.values);
    }
    this.group = this.left = 0;
    this.right = groups.bounds[1];
    while (this.group < groups.size) {
      this.listed = join?.takes === "group" ? this.listGroups() : this.listPairs();
      if (join?.takes !== "group") spilled?.readPairs(this.lefts, this.rights, this.listed);
      this.fetchStamps();
      if (!join) yield this.stamped(substream, this.rowsOfPairs());
      else if (join.takes === "pair") {
        yield this.resultsOfPairs(substream, join);
        this.function!.handOver();
      } else {
        for (this.called = 0; this.called < this.listed; yield* this.results.flush()) {
          if (join.takes === "group") this.callForGroups(join);
          else this.callForPairs(join);
        }
      }
    }
    this.calledGroup = undefined;
    this.values = this.keys = [];
  }

  /** Gives all that is left, and then the progress. */
  finish(progress: Progress): Generator<Batch> {
    return this.results.finish(progress);
  }

  /** Call once, after the last result. */
  end(): void {
    this.projector?.reportUnseenFields();
  }

  /** A batch with one record for each listed pair. */
  private stamped(substream: Substream, { values, rows, chunk }: Partial<Batch>): Batch {
    const { groupNumbers, listed, times, nanos, origins, watermarks } = this;
    const groupWatermarks = this.groups.watermarks;
    const firstMs = groupWatermarks[groupNumbers[0]];
    // Watermarks never go back, so if the last is the first, all are.
    if (firstMs === groupWatermarks[groupNumbers[listed - 1]]) watermarks.fill(firstMs, 0, listed);
    else for (let at = 0; at < listed; at++) watermarks[at] = groupWatermarks[groupNumbers[at]];
    const progress = { substream, watermarkMs: watermarks[listed - 1], idle: false };
    return batchOf(progress, { values, rows, chunk, times, nanos, origins, watermarks });
  }

  /** For an output that needs no objects. */
  private rowsOfPairs(): Partial<Batch> {
    const { groups, groupNumbers, listed } = this;
    const lefts = this.rowsAt(this.lefts);
    if (!this.projector) return lefts;
    const rights = this.rowsAt(this.rights);
    const windows = new Array<TimeWindow>(groups.windows.length > 0 ? listed : 0);
    for (let at = 0; at < windows.length; at++) windows[at] = groups.windows[groupNumbers[at]];
    const sides = [sideRowsOf(lefts.values, lefts.rows), sideRowsOf(rights.values, rights.rows)];
    return rowsOfChunk(this.projector.project(sides, windows), 0, listed);
  }

  /** For a function that gives one result for each pair. The loop is short, so that its cache misses overlap. */
  private resultsOfPairs(substream: Substream, { call }: JoinFunction): Batch {
    const values = new Array<unknown>(this.listed);
    const failed: number[] = [];
    for (let at = 0; at < values.length; at++) {
      try {
        values[at] = this.callForPair(call, at);
      } catch (error) {
        this.called = at + 1;
        this.fail(error);
        failed.push(at);
      }
    }
    const batch = this.stamped(substream, { values });
    return failed.length === 0 ? batch : without(batch, failed, (this.keptColumns ??= newColumns()));
  }

  private callForPair(call: JoinFunction["call"], at: number): unknown {
    const { values } = this;
    const { windows } = this.groups;
    const group = this.groupNumbers[at];
    const left = values[this.lefts[at]];
    const right = values[this.rights[at]];
    const key = this.keys[group];
    const timestamp = this.times[at];
    return windows.length > 0
      ? call(left, right, { key, timestamp, window: windows[group] })
      : call(left, right, { key, timestamp });
  }

  private rowsAt(offsets: Int32Array): ReturnType<SlotRecords["rowsIn"]> {
    const { sideSlots, listed } = this;
    const { slots } = this.groups;
    for (let at = 0; at < listed; at++) sideSlots[at] = slots[offsets[at]];
    return this.held.rowsIn(sideSlots, listed);
  }

  private listGroups(): number {
    const { bounds, size } = this.groups;
    const count = Math.min(BATCH_SIZE, size - this.group);
    for (let at = 0; at < count; at++) {
      const group = (this.groupNumbers[at] = this.group++);
      this.lefts[at] = bounds[group * 2];
      this.rights[at] = bounds[group * 2 + 1];
    }
    return count;
  }

  private listPairs(): number {
    const { groupNumbers, lefts, rights } = this;
    const { bounds, size } = this.groups;
    let { group, left, right } = this;
    let count = 0;
    for (const most = lefts.length; count < most && group < size; count++) {
      groupNumbers[count] = group;
      lefts[count] = left;
      rights[count] = right;
      if (++right < bounds[group * 2 + 2]) continue;
      if (++left === bounds[group * 2 + 1]) left = bounds[++group * 2];
      right = group < size ? bounds[group * 2 + 1] : 0;
    }
    this.group = group;
    this.left = left;
    this.right = right;
    return count;
  }

  private fetchStamps(): void {
    const { groupNumbers, lefts, times, origins, listed, held } = this;
    const rights = this.hasLeftTimes ? lefts : this.rights;
    const { slots, windows } = this.groups;
    for (let at = 0; at < listed; at++) origins[at] = held.originOf(slots[lefts[at]] || slots[rights[at]]);
    if (!this.readsTimes) return;
    if (windows.length > 0) {
      for (let at = 0; at < listed; at++) times[at] = windows[groupNumbers[at]].end - 1;
    } else {
      for (let at = 0; at < listed; at++) {
        const leftMs = held.timeOf(slots[lefts[at]]);
        const rightMs = held.timeOf(slots[rights[at]]);
        times[at] = leftMs > rightMs ? leftMs : rightMs;
      }
      if (this.held.hasNanos || this.nanos) this.fetchNanos(rights, (this.nanos ??= new Int32Array(this.batchSize)));
    }
  }

  /** A pair has the later of its two times. */
  private fetchNanos(rights: Int32Array, nanos: Int32Array): void {
    const { lefts, times, held } = this;
    const { slots } = this.groups;
    const nanosIn = (slot: number, timeMs: number): number => (held.timeOf(slot) === timeMs ? held.nanosIn(slot) : 0);
    for (let at = 0; at < this.listed; at++) {
      nanos[at] = Math.max(nanosIn(slots[lefts[at]], times[at]), nanosIn(slots[rights[at]], times[at]));
    }
  }

  private callForPairs({ call }: JoinFunction): void {
    const { results, groupNumbers, times, nanos, origins, listed } = this;
    const { watermarks } = this.groups;

    for (let at = this.called; at < listed && !results.full; at++) {
      this.called = at + 1;
      results.timeMs = times[at];
      if (nanos !== undefined) results.nanos = nanos[at];
      results.watermarkMs = watermarks[groupNumbers[at]];
      results.origin = origins[at];
      try {
        results.pushAll(this.callForPair(call, at));
      } catch (error) {
        this.fail(error);
      }
    }
  }

  private callForGroups({ call }: JoinFunction): void {
    const { results, keys, groupNumbers, lefts, rights, times, origins, listed } = this;
    const { bounds, watermarks, windows } = this.groups;

    const called = (this.calledGroup ??= { left: [], right: [] });
    for (let at = this.called; at < listed && !results.full; at++) {
      const group = groupNumbers[at];
      const timestamp = times[at];
      this.called = at + 1;
      called.left = this.valuesBetween(lefts[at], rights[at]);
      called.right = this.valuesBetween(rights[at], bounds[group * 2 + 2]);
      results.timeMs = timestamp;
      results.watermarkMs = watermarks[group];
      results.origin = origins[at];
      try {
        results.pushAll(call(called.left, called.right, { key: keys[group], timestamp, window: windows[group] }));
      } catch (error) {
        this.fail(error);
      }
    }
  }

  private valuesBetween(from: number, to: number): unknown[] {
    const { values } = this;
    const between = new Array<unknown>(this.groups.slots[from] === NONE ? 0 : to - from);
    for (let index = 0; index < between.length; index++) between[index] = values[from + index];
    return between;
  }

  private fail(error: unknown): void {
    const { values, calledGroup } = this;
    const [left, right] = [this.lefts[this.called - 1], this.rights[this.called - 1]];
    const record = calledGroup ? { ...calledGroup } : { left: values[left], right: values[right] };
    const slots = [left, right].map((at) => this.groups.slots[at]).filter((slot) => slot !== NONE);
    const origins = slots.map((slot) => this.held.originOf(slot));
    this.context.failOnResult(error, record, origins);
  }
}
