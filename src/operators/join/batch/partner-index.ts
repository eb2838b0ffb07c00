import { BATCH_SIZE, RIGHT } from "../../../data/batch.js";
import { gather, keepLoads } from "../../../data/prefetch.js";
import { listOf } from "../../../state/held-records.js";
import { inPieces } from "../../../util/in-pieces.js";
import { sortRange, TimedItems } from "../../sort/time-sort.js";
import type { BatchRecords, Block } from "./batch-records.js";

/**
 * Held records by key and side, and within those by exact time. Equal times keep their order of arrival. A counting
 * sort puts the records of each list side by side, so a probe is a binary search in neighbouring memory.
 */
export class PartnerIndex {
  /** By entry. */
  readonly slots: Int32Array;
  readonly times: Float64Array;
  /** By list, its first entry. The next list's is its end. */
  private readonly starts: Int32Array;
  private readonly entries: TimedItems;

  constructor(
    private readonly records: BatchRecords,
    /** By slot. */
    private readonly lists: Int32Array,
    keyCapacity: number,
  ) {
    this.entries = new TimedItems(records.end - 1);
    this.slots = this.entries.items;
    this.times = this.entries.times;
    this.starts = new Int32Array(2 * keyCapacity + 2);
  }

  /** It yields where the event loop can be given a turn. */
  *build(): Generator<void> {
    const { slots, starts } = this;
    // Counts go two places ahead. Summing and then scattering each move them back by one.
    yield* inPieces(slots.length, (from, to) => this.count(from, to));
    for (let list = 2; list < starts.length; list++) starts[list] += starts[list - 1];
    for (const [number, block] of this.records.blocks.entries()) {
      this.scatter(block);
      if (number % 8 === 7) yield;
    }
    yield* inPieces(starts.length - 2, (from, to) => this.sortLists(from, to));
  }

  /** A key that came after the index was built has no entries. */
  start(list: number): number {
    return list < this.starts.length ? this.starts[list] : this.slots.length;
  }

  /** The list's first entry whose time is at or after this one. `nanos` may be a whole millisecond. */
  firstFrom(list: number, timeMs: number, nanos: number): number {
    return this.search(this.start(list), this.start(list + 1), timeMs, nanos);
  }

  /** The same, among some entries of one list. */
  search(low: number, high: number, timeMs: number, nanos: number): number {
    const { times, slots } = this;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const ms = times[middle];
      if (ms < timeMs || (ms === timeMs && this.records.nanosIn(slots[middle]) < nanos)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Brings the first right entries of these keys into the cache, many at once. */
  prefetch(keyIds: Int32Array, length: number): void {
    const { times, slots, starts } = this;
    const last = slots.length - 1;
    for (let at = 0; at < length; at++) firsts[at] = Math.min(listOf(keyIds[at], RIGHT), starts.length - 1);
    gather(starts, firsts, length);
    let sum = 0;
    for (let at = 0; at < length && last >= 0; at++) sum += times[(firsts[at] = Math.min(firsts[at], last))];
    if (last >= 0) gather(slots, firsts, length);
    keepLoads(sum);
  }

  private count(from: number, to: number): void {
    const { starts, lists } = this;
    for (let slot = from + 1; slot <= to; slot++) starts[lists[slot] + 2]++;
  }

  private scatter({ batch, first, end }: Block): void {
    const { starts, slots, times, lists } = this;
    for (let slot = first; slot < end; slot++) {
      const entry = starts[lists[slot] + 1]++;
      slots[entry] = slot;
      times[entry] = batch.timeAt(slot - first);
    }
  }

  private sortLists(from: number, to: number): void {
    const { starts, times, slots, records } = this;
    for (let list = from; list < to; list++) {
      const end = starts[list + 1];
      let at = starts[list] + 1;
      while (
        at < end &&
        (times[at - 1] - times[at] || records.nanosIn(slots[at - 1]) - records.nanosIn(slots[at])) <= 0
      )
        at++;
      if (at < end) this.sortRange(starts[list], end);
    }
  }

  private sortRange(start: number, end: number): void {
    const { times, slots, records } = this;
    sortRange(this.entries, start, end);
    for (let from = start, to = from + 1; records.hasNanos && from < end; from = to++) {
      let isInOrder = true;
      for (; to < end && times[to] === times[from]; to++)
        isInOrder &&= records.nanosIn(slots[to - 1]) <= records.nanosIn(slots[to]);
      if (!isInOrder) slots.subarray(from, to).sort((a, b) => records.nanosIn(a) - records.nanosIn(b));
    }
  }
}

const firsts = new Int32Array(BATCH_SIZE);
