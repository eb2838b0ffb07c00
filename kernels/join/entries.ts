// The held records, by list and within each by time. A counting sort puts a list's entries side by side.
import { LAST_FOUND, LEFT_LIST, LISTS_END, RIGHT_LIST } from "../../src/kernels/join-layout";
import { keepLoads, nextRecord, setWord, word } from "./words";

const GROUP = 128;
/** A list of up to this many entries is searched by counting, which has no branch to mispredict. */
const SHORT_LIST: u32 = 8;
const LONGEST_GALLOP: u32 = 64;
const NO_NANOS = memory.data(4, 4);

// Three columns, by entry.
let times: usize = 0;
let slots: usize = 0;
let nanos: usize = 0;
/** Without a column of nanoseconds, it makes every entry's address that of NO_NANOS. */
let nanosStep: u32 = 0;

/** `nanosAt` is 0 if all times are whole milliseconds. */
export function useEntries(timesAt: usize, slotsAt: usize, nanosAt: usize): void {
  times = timesAt;
  slots = slotsAt;
  nanos = nanosAt === 0 ? NO_NANOS : nanosAt;
  nanosStep = nanosAt === 0 ? 0 : 4;
}

/** Turns the counts in a run of records into the ends of their lists, from an entry on. Returns the entry after them. */
export function placeLists(record: u32, end: u32, entry: u32): u32 {
  for (; record < end; record = nextRecord(record)) {
    setWord(record + LEFT_LIST, (entry += word(record + LEFT_LIST)));
    setWord(record + LAST_FOUND, entry);
    setWord(record + RIGHT_LIST, (entry += word(record + RIGHT_LIST)));
    setWord(record + LISTS_END, entry);
  }
  return entry;
}

/** Fills the lists from their ends, so batches must come last first. Each list's word is then its start. */
export function scatter(rows: i32, firstSlot: i32, lists: usize, rowTimes: usize, rowNanos: usize): void {
  let sum: u32 = 0;
  for (let row = 0; row < rows; row++) sum += word(load<u32>(lists + 4 * row));
  keepLoads(sum);
  for (let row = rows - 1; row >= 0; row--) {
    const list = load<u32>(lists + 4 * row);
    if (list === 0) continue;
    const entry = word(list) - 1;
    setWord(list, entry);
    store<f64>(times + 8 * entry, load<f64>(rowTimes + 8 * row));
    store<i32>(slots + 4 * entry, firstSlot + row);
    if (nanosStep !== 0) store<i32>(nanos + 4 * entry, load<i32>(rowNanos + 4 * row));
  }
}

function timeOf(entry: u32): f64 {
  return load<f64>(times + 8 * entry);
}

function nanosOf(entry: u32): i32 {
  return load<i32>(nanos + nanosStep * entry);
}

/** 1 if the entry is before the time, and otherwise 0. */
function isBefore(entry: u32, timeMs: f64, timeNanos: i32): u32 {
  const ms = timeOf(entry);
  return (<u32>(ms < timeMs)) | ((<u32>(ms === timeMs)) & (<u32>(nanosOf(entry) < timeNanos)));
}

/** The first list that is not in time order, from this one up to the record at `end`. It is 0 if there is none. */
export function nextUnsortedList(list: u32, end: u32): u32 {
  for (; list < end; list = (list & 1) === LEFT_LIST ? list + 1 : nextRecord(list - 1)) {
    for (let entry = word(list) + 1, last = word(list + 1); entry < last; entry++) {
      if (isBefore(entry, timeOf(entry - 1), nanosOf(entry - 1))) return list;
    }
  }
  return 0;
}

/** The first entry from `low` up to `high` that is at or after the time. */
export function firstFrom(low: u32, high: u32, timeMs: f64, timeNanos: i32): u32 {
  while (high - low > SHORT_LIST) {
    const middle = (low + high) >> 1;
    const isAfterMiddle = isBefore(middle, timeMs, timeNanos);
    low = select(middle + 1, low, isAfterMiddle);
    high = select(high, middle, isAfterMiddle);
  }
  let found = low;
  for (; low < high; low++) found += isBefore(low, timeMs, timeNanos);
  return found;
}

/** The same by galloping search. Left records mostly come in time order, so the answer is near the last for their key. */
function firstNear(near: u32, low: u32, high: u32, timeMs: f64, timeNanos: i32): u32 {
  for (let step = SHORT_LIST / 2; step <= LONGEST_GALLOP && high - low > SHORT_LIST; step *= 4) {
    if (near >= low + step) {
      if (isBefore(near - step, timeMs, timeNanos)) low = near - step + 1;
      else high = near - step;
    }
    if (near + step < high) {
      if (isBefore(near + step, timeMs, timeNanos)) low = near + step + 1;
      else high = near + step;
    }
  }
  return firstFrom(low, high, timeMs, timeNanos);
}

/**
 * For each left row, finds the right entries of its key within its bounds, or of those only the latest. `boundsMs`,
 * `boundsNanos` and `ranges` have two numbers for each row: the first is inclusive, and the second is not.
 */
// prettier-ignore
export function findRanges(rows: i32, lists: usize, boundsMs: usize, boundsNanos: usize, takesLatest: bool, ranges: usize): void {
  for (let row = 0; row < rows; row++) {
    if (row % GROUP === 0) prefetch(lists + 4 * row, lists + 4 * min(row + GROUP, rows));
    const record = load<u32>(lists + 4 * row);
    if (record === 0) continue;
    const start = word(record + RIGHT_LIST);
    const toMs = load<f64>(boundsMs + 16 * row, 8);
    const to = firstNear(word(record + LAST_FOUND), start, word(record + LISTS_END), toMs, load<i32>(boundsNanos + 8 * row, 4));
    const low = takesLatest && to > start ? to - 1 : start;
    setWord(record + LAST_FOUND, to);
    store<u32>(ranges + 8 * row, firstNear(to, low, to, load<f64>(boundsMs + 16 * row), load<i32>(boundsNanos + 8 * row)));
    store<u32>(ranges + 8 * row, to, 4);
  }
}

function prefetch(lists: usize, end: usize): void {
  let sum: u32 = 0;
  for (; lists < end; lists += 4) {
    const entry = word(load<u32>(lists) + LAST_FOUND);
    sum += load<u32>(times + 8 * entry) + load<u32>(slots + 4 * entry);
  }
  keepLoads(sum);
}
