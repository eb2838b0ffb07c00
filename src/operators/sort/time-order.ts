import { BATCH_SIZE, type Columns, nanosAt } from "../../data/batch.js";
import { compareOrigins } from "../../data/origin.js";
import { prefetchRows } from "../../data/prefetch.js";
import { addressOf, batchOfAddress, indexOfAddress } from "./addresses.js";
import type { StoredBatch, Waiting } from "./stored-batch.js";
import { copyItems, sortUpTo, TimedItems } from "./time-sort.js";

/** The fewest batches that enter in a round. Spilled ones stay in memory until their records have left. */
const LEAST_PER_ROUND = 16;

function compareStarts(a: Waiting, b: Waiting): number {
  if (a.earliestMs !== b.earliestMs || !a.first || !b.first) return a.earliestMs - b.earliestMs;
  return a.first.nanos - b.first.nanos || compareOrigins(a.first.origin, b.first.origin);
}

/**
 * Gives the records of many batches in time order. Equal times go by their position in the input, so that threads and
 * spills cannot change the order. It works in rounds: the batches that start earliest enter, all
 * that lies before the next one's start is sorted and given, and the rest stays for the next round. So input that is
 * nearly in order is sorted within the cache, and sorted runs on disk are merged a few blocks at a time.
 */
export class TimeOrder {
  /** The numbers of the batches that have yet to enter, the next one last. */
  private readonly numbers: number[];
  /** By handle, the batches that have entered and have records left, and their numbers. Handles are used again. */
  private readonly active: (StoredBatch | undefined)[] = [];
  private readonly activeNumbers: number[] = [];
  private readonly freeHandles: number[] = [];
  /** These hold addresses, with handles as the numbers of their batches. */
  private entered = new TimedItems(0);
  private sorted = new TimedItems(0);
  // In `sorted`: the next to give, the end of those that are in order, and the end of all.
  private at = 0;
  private due = 0;
  private length = 0;

  constructor(
    /** The array is emptied as its batches enter. */
    private readonly waiting: (Waiting | undefined)[],
  ) {
    this.numbers = [...waiting.keys()].sort((a, b) => compareStarts(waiting[b]!, waiting[a]!) || b - a);
  }

  /** Fills the columns but for the watermarks, and gives the values. There are none at the end. */
  next(columns: Columns): unknown[] {
    while (this.at === this.due && this.numbers.length > 0) this.startRound();
    const from = this.at;
    this.at = Math.min(this.due, from + BATCH_SIZE);
    columns.times.set(this.sorted.times.subarray(from, this.at));
    return this.take(this.sorted.items.subarray(from, this.at), columns);
  }

  private take(addresses: Int32Array, columns: Columns): unknown[] {
    const { active } = this;
    const values = new Array<unknown>(addresses.length);
    for (let at = 0; at < addresses.length; at++) {
      const handle = batchOfAddress(addresses[at]);
      const batch = active[handle]!;
      batch.copyRecord(indexOfAddress(addresses[at]), values, columns, at);
      if (--batch.unsent > 0) continue;
      active[handle] = undefined;
      this.freeHandles.push(handle);
    }
    prefetchRows(values, columns.rows);
    return values;
  }

  private startRound(): void {
    const { numbers, waiting } = this;
    // Admit at least as many batches as are carried over, which keeps re-bucketing amortised O(1).
    const count = Math.max(LEAST_PER_ROUND, this.active.length - this.freeHandles.length);
    const handles = numbers
      .splice(-count)
      .reverse()
      .map((number) => this.admit(number));
    let length = this.length - this.due;
    const needed = handles.reduce((sum, handle) => sum + this.active[handle]!.length, length);
    const isShort = needed > this.entered.items.length;
    if (isShort) this.entered = new TimedItems(Math.ceil(numbers.length > 0 ? needed * 1.25 : needed));
    copyItems(this.sorted, this.due, this.length, this.entered, 0);
    if (isShort) this.sorted = new TimedItems(this.entered.items.length);
    for (const handle of handles) length = this.active[handle]!.listIn(this.entered, length, addressOf(handle, 0));
    // Ties can be put in order only as far as all of them have entered.
    const next = numbers.length > 0 ? waiting[numbers.at(-1)!] : undefined;
    this.at = 0;
    this.due = sortUpTo(next ? next.earliestMs - (next.first ? 0 : 1) : Infinity, this.entered, length, this.sorted);
    this.length = length;
    this.orderTies();
    while (next?.first && this.due > 0 && !this.isBefore(this.due - 1, next)) this.due--;
  }

  private isBefore(at: number, { earliestMs, first }: Waiting): boolean {
    const { times, items } = this.sorted;
    const [batch, index] = [this.active[batchOfAddress(items[at])]!, indexOfAddress(items[at])];
    const order =
      times[at] - earliestMs ||
      nanosAt(batch, index) - first!.nanos ||
      compareOrigins(batch.originAt(index), first!.origin);
    return order < 0;
  }

  private admit(number: number): number {
    const handle = this.freeHandles.pop() ?? this.active.length;
    this.active[handle] = this.waiting[number]!.open();
    this.activeNumbers[handle] = number;
    this.waiting[number] = undefined;
    return handle;
  }

  /** Orders the records of each millisecond. */
  private orderTies(): void {
    const { times, items } = this.sorted;
    for (let from = 0, to = 1; from < this.due; from = to++) {
      let areInOrder = true;
      for (; to < this.due && times[to] === times[from]; to++)
        areInOrder &&= this.compare(items[to - 1], items[to]) < 0;
      if (!areInOrder) items.subarray(from, to).sort(this.compare);
    }
  }

  private readonly compare = (a: number, b: number): number => {
    const { active, activeNumbers } = this;
    const handleOfA = batchOfAddress(a);
    const handleOfB = batchOfAddress(b);
    const indexOfA = indexOfAddress(a);
    const indexOfB = indexOfAddress(b);
    return (
      nanosAt(active[handleOfA]!, indexOfA) - nanosAt(active[handleOfB]!, indexOfB) ||
      compareOrigins(active[handleOfA]!.originAt(indexOfA), active[handleOfB]!.originAt(indexOfB)) ||
      activeNumbers[handleOfA] - activeNumbers[handleOfB] ||
      a - b
    );
  };
}
