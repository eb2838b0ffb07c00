const MOST_BUCKETS = 2 ** 13;
/** Up to this many items, insertion sort is faster. */
const FEW = 48;

/** Integers, each with a time in whole milliseconds. */
export class TimedItems {
  readonly times: Float64Array;
  readonly items: Int32Array;

  constructor(capacity: number) {
    this.times = new Float64Array(capacity);
    this.items = new Int32Array(capacity);
  }
}

/** Puts a stretch of one list into another, from `at` on. */
export function copyItems(source: TimedItems, from: number, to: number, target: TimedItems, at: number): void {
  target.times.set(source.times.subarray(from, to), at);
  target.items.set(source.items.subarray(from, to), at);
}

/**
 * Writes the first `length` of `source` to `target`: those up to the limit in time order, and then the rest. Equal times
 * keep their order. It spoils `source`, and returns how many are in order. It is a bucket sort, which
 * takes about half as long as passing them through a timing wheel.
 */
export function sortUpTo(limitMs: number, source: TimedItems, length: number, target: TimedItems): number {
  const grid = new Grid(source.times.subarray(0, length), limitMs);
  const ends = distribute(source, 0, length, grid, target);
  if (!grid.isExact) sortBuckets(target, 0, ends, source);
  return ends[grid.size - 1];
}

/** Sorts the items from one index up to another. Equal times keep their order. */
export function sortRange(list: TimedItems, from: number, to: number): void {
  if (to - from <= FEW) return insertInOrder(list, from, to);
  const [range, sorted] = [new TimedItems(to - from), new TimedItems(to - from)];
  copyItems(list, from, to, range, 0);
  sortUpTo(Infinity, range, to - from, sorted);
  copyItems(sorted, 0, to - from, list, from);
}

function sortBuckets(list: TimedItems, start: number, ends: Int32Array, spare: TimedItems): void {
  for (let bucket = 0, from = start; bucket < ends.length; from = ends[bucket++]) {
    const to = ends[bucket];
    if (to - from <= FEW) insertInOrder(list, from, to);
    else {
      const grid = new Grid(list.times.subarray(from, to), Infinity);
      const innerEnds = distribute(list, from, to, grid, spare);
      copyItems(spare, from, to, list, from);
      if (!grid.isExact) sortBuckets(list, from, innerEnds, spare);
    }
  }
}

function insertInOrder({ times, items }: TimedItems, from: number, to: number): void {
  for (let next = from + 1; next < to; next++) {
    const timeMs = times[next];
    const item = items[next];
    let at = next;
    for (; at > from && times[at - 1] > timeMs; at--) {
      times[at] = times[at - 1];
      items[at] = items[at - 1];
    }
    times[at] = timeMs;
    items[at] = item;
  }
}

/** Buckets of equal width, from the first time on. What is past the limit goes to one more. */
class Grid {
  readonly size: number;
  /** Whether each bucket has only one time. */
  readonly isExact: boolean;
  private readonly firstMs: number;
  private readonly bucketsPerMs: number;

  constructor(
    times: Float64Array,
    private readonly limitMs: number,
  ) {
    const [firstMs, lastMs] = rangeOf(times, 0, times.length);
    const spanMs = Math.max(0, Math.min(lastMs, limitMs) - firstMs);
    this.firstMs = firstMs;
    this.bucketsPerMs = Math.min(1, Math.min(times.length, MOST_BUCKETS) / (spanMs + 1));
    this.size = Math.floor(spanMs * this.bucketsPerMs) + 1;
    this.isExact = this.bucketsPerMs === 1;
  }

  bucketOf(timeMs: number): number {
    const bucket = ((timeMs - this.firstMs) * this.bucketsPerMs) | 0;
    // This is branchless, since a branch here would often be mispredicted.
    return bucket ^ ((bucket ^ this.size) & -Number(timeMs > this.limitMs));
  }
}

export function rangeOf(times: Float64Array, from: number, to: number): [firstMs: number, lastMs: number] {
  let firstMs = Infinity;
  let lastMs = -Infinity;
  for (let at = from; at < to; at++) {
    const timeMs = times[at];
    if (timeMs < firstMs) firstMs = timeMs;
    if (timeMs > lastMs) lastMs = timeMs;
  }
  return [firstMs, lastMs];
}

/** A counting sort of a range by bucket, into the same range of the target. Gives where each bucket ends. */
function distribute(source: TimedItems, from: number, to: number, grid: Grid, target: TimedItems): Int32Array {
  const cursors = new Int32Array(grid.size + 2);
  count(source.times, from, to, grid, cursors);
  cursors[0] = from;
  for (let bucket = 1; bucket <= grid.size; bucket++) cursors[bucket] += cursors[bucket - 1];
  scatter(source, from, to, grid, cursors, target);
  return cursors.subarray(0, grid.size);
}

function count(times: Float64Array, from: number, to: number, grid: Grid, cursors: Int32Array): void {
  for (let at = from; at < to; at++) cursors[grid.bucketOf(times[at]) + 1]++;
}

function scatter(
  source: TimedItems,
  from: number,
  to: number,
  grid: Grid,
  cursors: Int32Array,
  target: TimedItems,
): void {
  const { times, items } = source;
  const { times: targetTimes, items: targetItems } = target;
  for (let at = from; at < to; at++) {
    const index = cursors[grid.bucketOf(times[at])]++;
    targetTimes[index] = times[at];
    targetItems[index] = items[at];
  }
}
