// Finds ranges of times among the sorted entries of a list. Most searches end in a count, which has no branch to mispredict.
import { LAST_FOUND, LISTS_END, RIGHT_LIST } from "../../src/kernels/join-layout";
import { hasNanos, nanosOf, slots, timeOf, times } from "./entries";
import { keepLoads } from "../memory";
import { setWord, word } from "./words";

const GROUP = 128;
/** So many entries are compared at once. */
const WIDTH: u32 = 8;
/** How far a search looks on from the last one before it bisects. */
const MOST_STEPS = 3;

/** How many of up to WIDTH entries are before the time. */
function countBefore(low: u32, high: u32, timeMs: f64): u32 {
  const at = times + 8 * low;
  const limit = f64x2.splat(timeMs);
  const first = i32x4.shuffle(f64x2.lt(v128.load(at), limit), f64x2.lt(v128.load(at, 16), limit), 0, 2, 4, 6);
  const second = i32x4.shuffle(f64x2.lt(v128.load(at, 32), limit), f64x2.lt(v128.load(at, 48), limit), 0, 2, 4, 6);
  return popcnt((i32x4.bitmask(first) | (i32x4.bitmask(second) << 4)) & ((1 << (high - low)) - 1));
}

/** The first entry from `low` up to `high` that is at or after the time. */
export function firstFrom(low: u32, high: u32, timeMs: f64): u32 {
  // A long list is cut into eight at a time, since its seven loads then wait for memory together.
  while (high - low > 8 * WIDTH) {
    const step = (high - low) / 8;
    let before: u32 = 0;
    for (let cut: u32 = 1; cut < 8; cut++) before += <u32>(timeOf(low + cut * step) < timeMs);
    low += before * step;
    if (before < 7) high = low + step;
  }
  while (high - low > WIDTH) {
    const middle = (low + high) >> 1;
    const isAfterMiddle = timeOf(middle) < timeMs;
    low = select(middle + 1, low, isAfterMiddle);
    high = select(high, middle, isAfterMiddle);
  }
  return low + countBefore(low, high, timeMs);
}

/** The first of the WIDTH entries at which a search from `near` looks first. */
function startNear(near: u32, low: u32, high: u32): u32 {
  return max<i32>(min<i32>(near - 2, high - WIDTH), low);
}

/** As `firstFrom`, where the answer is likely to be at `near` or a little after it. */
function firstNear(near: u32, low: u32, high: u32, timeMs: f64): u32 {
  if (high - low <= WIDTH) return low + countBefore(low, high, timeMs);
  let at = startNear(near, low, high);
  if (at > low && timeOf(at - 1) >= timeMs) return firstFrom(low, at, timeMs);
  for (let step = 0; step < MOST_STEPS && at + WIDTH <= high; step++, at += WIDTH) {
    const count = countBefore(at, at + WIDTH, timeMs);
    if (count < WIDTH) return at + count;
  }
  return firstFrom(at, high, timeMs);
}

function ceiling(timeMs: f64, timeNanos: i32): f64 {
  return timeMs + <f64>min(timeNanos, 1);
}

/** The same for an exact time. `timeNanos` may be a whole millisecond. */
function firstAt(near: u32, low: u32, high: u32, timeMs: f64, timeNanos: i32): u32 {
  const end = firstNear(near, low, high, ceiling(timeMs, timeNanos));
  if (!hasNanos() || timeNanos === 0 || end === low || timeOf(end - 1) < timeMs) return end;
  low = firstNear(end - min(end - low, WIDTH / 2), low, end, timeMs);
  for (high = end; low < high;) {
    const middle = (low + high) >> 1;
    if (nanosOf(middle) < timeNanos) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The slots are for the caller, who reads them next. */
function prefetch(lists: usize, end: usize): void {
  let sum: u32 = 0;
  for (let at = lists; at < end; at += 4) sum += word(load<u32>(at));
  for (; lists < end; lists += 4) {
    const record = load<u32>(lists);
    const near = word(record + LAST_FOUND);
    const before = times + 8 * startNear(near, word(record + RIGHT_LIST), word(record + LISTS_END)) - 8;
    sum += load<u32>(before) + load<u32>(before, 8 * WIDTH) + load<u32>(slots + 4 * near);
  }
  keepLoads(sum);
}

/**
 * For each left row, finds the right entries of its key within its bounds, or of those only the latest. `boundsMs`,
 * `boundsNanos` and `ranges` have two numbers for each row: the first is inclusive, and the second is not. Left rows
 * mostly come in time order, so each search starts where the last one for its key ended.
 */
// prettier-ignore
export function findRanges(rows: i32, lists: usize, boundsMs: usize, boundsNanos: usize, takesLatest: bool, ranges: usize): void {
  for (let row = 0; row < rows; row++, boundsMs += 16, boundsNanos += 8, ranges += 8) {
    if (row % GROUP === 0) prefetch(lists + 4 * row, lists + 4 * min(row + GROUP, rows));
    const record = load<u32>(lists + 4 * row);
    store<u32>(ranges, 0);
    store<i32>(ranges, -1, 4);
    if (record === 0) continue;
    const start = word(record + RIGHT_LIST);
    const end = word(record + LISTS_END);
    const toMs = load<f64>(boundsMs, 8);
    const toNanos = load<i32>(boundsNanos, 4);
    const fromMs = load<f64>(boundsMs);
    const fromNanos = load<i32>(boundsNanos);
    let to: u32;
    // Most lists are short, and a call would cost as much as their search.
    if (end - start <= WIDTH && !hasNanos()) to = start + countBefore(start, end, ceiling(toMs, toNanos));
    else setWord(record + LAST_FOUND, (to = firstAt(word(record + LAST_FOUND), start, end, toMs, toNanos)));
    const low = to - min(to - start, takesLatest ? 1 : to);
    const isNear = to - low <= WIDTH && !hasNanos();
    store<u32>(ranges, isNear ? low + countBefore(low, to, ceiling(fromMs, fromNanos)) : firstAt(to, low, to, fromMs, fromNanos));
    store<u32>(ranges, to, 4);
  }
}
