import { MAX_CHUNK_ROWS } from "../../../data/chunk.js";
import type { JoinKernel } from "../../../kernels/join-kernel.js";
import { sortRange } from "../../sort/time-sort.js";
import type { BatchRecords } from "./batch-records.js";
import type { HeldBatch } from "./held-batch.js";
import type { KeyLists } from "./key-lists.js";

/** How many records are placed or sorted between two turns of the event loop. */
const PER_TURN = 2 ** 16;

/** Where a batch's records look for partners: two numbers for each, of which the first is inclusive and the second not. */
export interface Bounds {
  readonly ms: Float64Array;
  readonly nanos: Int32Array;
}

/**
 * Held records by key and side, and within those by exact time. Equal times keep their order of arrival. A counting
 * sort puts the records of each list side by side, so a probe is a search in neighbouring memory.
 */
export class PartnerIndex {
  // The addresses of the columns by entry, and of those for one batch.
  private readonly at: Readonly<Record<"times" | "slots" | "nanos" | "lists" | "ms" | "rowNanos" | "ranges", number>>;
  private readonly size: number;
  private views: { ints: Int32Array; slots: Int32Array; times: Float64Array } | undefined;

  constructor(
    private readonly kernel: JoinKernel,
    private readonly records: BatchRecords,
  ) {
    const size = (this.size = records.end - 1);
    const [times, slots] = [kernel.allocate(8 * size), kernel.allocate(4 * size)];
    const nanos = records.hasNanos ? kernel.allocate(4 * size) : 0;
    const [lists, ms, rowNanos, ranges] = [4, 16, 8, 8].map((width) => kernel.allocate(width * MAX_CHUNK_ROWS));
    this.at = { times, slots, nanos, lists, ms, rowNanos, ranges };
    kernel.run.useEntries(times, slots, nanos);
  }

  /** By entry. Like `times`, it holds until the next look-up of keys. */
  get slots(): Int32Array {
    return this.columns().slots;
  }

  get times(): Float64Array {
    return this.columns().times;
  }

  /** It yields where the event loop can be given a turn. */
  *build({ recordRuns }: KeyLists): Generator<void> {
    const { run } = this.kernel;
    let entry = 0;
    let done = 0;
    for (const { start, end } of recordRuns) entry = run.placeLists(start, end, entry);
    for (const held of this.records.batches.toReversed()) {
      this.scatter(held);
      if ((done += held.lists.length) >= PER_TURN) yield void (done = 0);
    }
    for (const { start, end } of recordRuns) {
      for (let list = start; (list = run.nextUnsortedList(list, end)) !== 0;) {
        done += this.sortList(this.start(list), this.start(list + 1));
        if (done >= PER_TURN) yield void (done = 0);
      }
    }
  }

  /** A list's first entry. The next list's is its end. */
  start(list: number): number {
    return this.kernel.ints[list];
  }

  /** The list's first entry whose time is at or after this one. */
  firstFrom(list: number, timeMs: number): number {
    return this.kernel.run.firstFrom(this.start(list), this.start(list + 1), timeMs);
  }

  /**
   * For each left record of a held batch, the first and the end of the right entries within the bounds that `fill` gives, or of
   * the latest of them. The end is -1 for a record that is left out. They hold until the next call.
   */
  rangesOf({ lists }: HeldBatch, takesLatest: boolean, fill: (bounds: Bounds) => void): Int32Array {
    const { kernel, at } = this;
    const { length } = lists;
    kernel.ints.set(lists, at.lists / 4);
    fill({ ms: kernel.floats.subarray(at.ms / 8), nanos: kernel.intsAt(at.rowNanos, 2 * length) });
    kernel.run.findRanges(length, at.lists, at.ms, at.rowNanos, takesLatest, at.ranges);
    return kernel.intsAt(at.ranges, 2 * length);
  }

  private columns(): NonNullable<PartnerIndex["views"]> {
    const { kernel, at, size, views } = this;
    if (views?.ints === kernel.ints) return views;
    const times = kernel.floats.subarray(at.times / 8, at.times / 8 + size);
    return (this.views = { ints: kernel.ints, slots: kernel.intsAt(at.slots, size), times });
  }

  private scatter({ first, lists, times, nanos }: HeldBatch): void {
    const { kernel, at } = this;
    kernel.ints.set(lists, at.lists / 4);
    kernel.floats.set(times, at.ms / 8);
    if (nanos) kernel.ints.set(nanos, at.rowNanos / 4);
    else if (at.nanos !== 0) kernel.intsAt(at.rowNanos, lists.length).fill(0);
    kernel.run.scatter(lists.length, first, at.lists, at.ms, at.rowNanos);
  }

  /** Returns the list's length. */
  private sortList(start: number, end: number): number {
    const { times, slots, records, kernel, at } = this;
    sortRange({ times, items: slots }, start, end);
    for (let from = start, to = from + 1; records.hasNanos && from < end; from = to++) {
      while (to < end && times[to] === times[from]) to++;
      if (to > from + 1) slots.subarray(from, to).sort((a, b) => records.nanosIn(a) - records.nanosIn(b));
      for (let entry = from; entry < to; entry++) kernel.ints[at.nanos / 4 + entry] = records.nanosIn(slots[entry]);
    }
    return end - start;
  }
}
