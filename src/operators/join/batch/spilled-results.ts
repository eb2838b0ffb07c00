import { type Batch, LEFT, RIGHT } from "../../../data/batch.js";
import { prefetchRows } from "../../../data/prefetch.js";
import type { Substream } from "../../../data/substream.js";
import type { KeyTable } from "../../../state/key-table.js";
import { SlotGroups } from "../../../state/slot-groups.js";
import type { Memory } from "../../../storage/memory.js";
import type { TimeWindow } from "../../../time/window-grid.js";
import { NONE } from "../../../util/growable.js";
import { PositionMerge } from "../../order/position-merge.js";
import { SpillQueue } from "../../order/spill-queue.js";
import type { JoinOutput } from "../join-output.js";
import { RecordList } from "../record-list.js";
import type { BatchRecords } from "./batch-records.js";

/**
 * Keeps the pairs that each partition of a join gives, in a run on disk, and merges the runs back into the order of the
 * input. A pair is two records with one position: the left with the key, and the right with the window in a key's place.
 */
export class SpilledResults {
  private readonly runs: SpillQueue[] = [];
  private times = new Float64Array(0);
  private origins = new Float64Array(0);

  constructor(
    private readonly memory: Memory,
    private readonly blockBytes: number,
    /** As `JoinOutput.readsTimes`. Where it is false, a result needs only the origin of its first record. */
    private readonly readsTimes: boolean,
  ) {}

  startRun(): void {
    this.runs.at(-1)?.seal();
    this.runs.push(new SpillQueue(this.memory, LEFT, this.blockBytes));
  }

  /** `positions` has each record's place in its side's input, by slot. */
  add(
    groups: SlotGroups,
    held: BatchRecords,
    keys: Pick<KeyTable, "keyOf"> | undefined,
    positions: Float64Array,
  ): void {
    const run = this.runs.at(-1)!;
    const { slots, bounds, keyIds, windows } = groups;
    const { values, rows } = held.rowsIn(slots, groups.slotCount, false);
    const { times, origins } = this.fetchStamps(groups, held);
    prefetchRows(values, rows);
    const write = (at: number, note: unknown, position: number): void =>
      run.addRecord(values[at], rows[at], times[at], held.nanosIn(slots[at]), origins[at], note, position);
    for (let group = 0; group < groups.size; group++) {
      const left = slots[bounds[group * 2]];
      for (let at = bounds[group * 2 + 1]; at < bounds[group * 2 + 2]; at++) {
        const position = positions[left || slots[at]];
        write(bounds[group * 2], keys ? keys.keyOf(keyIds[group]) : null, position);
        write(at, windows.length > 0 ? windows[group] : null, position);
      }
    }
  }

  /** Gives the results of all the runs in order, and forgets them. */
  *replay(output: JoinOutput, substream: Substream): Generator<Batch> {
    const merge = new PositionMerge(this.runs.splice(0).map((run) => ({ shift: () => run.shift(), isClosed: true })));
    const groups = new SlotGroups();
    const records = new RecordList();
    for (; merge.drain(RecordList.CAPACITY, records.add) > 0; records.end = 1) {
      listPairs(records, groups);
      yield* output.run(groups, records, records, substream);
    }
  }

  /** Right records are scattered in memory, and in loops this short the processor waits for many of them at once. */
  private fetchStamps(
    { slots, slotCount, bounds, size }: SlotGroups,
    held: BatchRecords,
  ): Record<"times" | "origins", Float64Array> {
    if (this.times.length < slotCount) [this.times, this.origins] = [0, 1].map(() => new Float64Array(2 * slotCount));
    const { times, origins, readsTimes } = this;
    for (let at = 0; at < slotCount; at++)
      times[at] = slots[at] === NONE ? NaN : readsTimes ? held.timeOf(slots[at]) : 0;
    for (let group = 0; group < size; group++) {
      const first = bounds[2 * group];
      const end = readsTimes || slots[first] === NONE ? bounds[2 * group + 2] : first + 1;
      for (let at = first; at < end; at++) origins[at] = held.originOf(slots[at]);
    }
    return { times, origins };
  }
}

function listPairs(records: RecordList, groups: SlotGroups): void {
  const pair = new Int32Array(2);
  let window: TimeWindow | undefined;
  groups.size = 0;
  for (let left = 1; left < records.end; left += 2) {
    const next = records.keyOf(left + 1) as TimeWindow | null;
    if (next && (next.start !== window?.start || next.end !== window.end)) window = Object.freeze(next);
    // A missing side was written with the time NaN, since a look-up's records may have -Infinity.
    for (let side = LEFT; side <= RIGHT; side++)
      pair[side] = Number.isNaN(records.timeOf(left + side)) ? NONE : left + side;
    groups.add(pair, 0, 1, pair, 1, 2, left, -Infinity, window);
  }
}
