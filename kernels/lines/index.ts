// Puts lines of output together from rows that lie in its memory. src/kernels/row-heap.ts declares the exports.
// A span is two integers: an address and a length.
import * as layout from "../../src/kernels/text-layout";
import { keepLoads } from "../memory";
import { byteAt, LINE_FEED, QUOTE } from "../text/ascii";

export { firstFreeAddress } from "../memory";

const UNRESOLVED = -1;
/** So many lines are prefetched at a time. The text of more might leave the cache before it is copied. */
const GROUP = 128;

/**
 * Turns pairs of an entry's address and its text's address into spans: of the whole row, or else of the field with this
 * number. The length is UNRESOLVED where the entry's address is 0, or the bytes cannot be copied as they are. Returns how
 * many of those there are.
 */
export function resolveSpans(spans: usize, rows: i32, field: i32): i32 {
  const end = spans + 8 * rows;
  let sum: u32 = 0;
  let unresolved = 0;
  // Rows are scattered, and loads that do not depend on each other wait for memory together.
  for (let at = spans; at < end; at += 8) sum += load<u32>(load<u32>(at));
  for (let at = spans; at < end; at += 8) {
    const entry = load<u32>(at);
    const lengthAndFlag = load<i32>(entry, 4 * layout.ENTRY_LENGTH);
    const span = field < 0 ? 0 : load<i32>(entry + 4 * field, 4 * layout.ENTRY_SPANS);
    const from = span >> layout.SPAN_BITS;
    const length = field < 0 ? lengthAndFlag >> 1 : (span & ((1 << layout.SPAN_BITS) - 1)) - from;
    const isPlain = entry !== 0 && (lengthAndFlag & 1) === 1 && (field < 0 || span !== layout.NO_SPAN);
    store<u32>(at, isPlain ? load<u32>(at, 4) + load<u32>(entry, 4 * layout.ENTRY_START) + from : 0);
    store<i32>(at, isPlain ? length : UNRESOLVED, 4);
    unresolved += <i32>!isPlain;
  }
  keepLoads(sum);
  return field < 0 ? unresolved : unresolved + leaveOutQuoted(spans, end);
}

/** A cell needs no quotes in the output only if it had none in the input. Returns how many did. */
function leaveOutQuoted(spans: usize, end: usize): i32 {
  let quoted = 0;
  for (let at = spans; at < end; at += 8) {
    const length = load<i32>(at, 4);
    const isQuoted = (<i32>(byteAt(load<u32>(at) + max(length, 0)) === QUOTE)) & (<i32>(length >= 0));
    store<i32>(at, select(UNRESOLVED, length, isQuoted), 4);
    quoted += isQuoted;
  }
  return quoted;
}

/** Brings the first three cache lines of some rows' spans into the cache, as far as the copy will read them. */
function prefetch(spans: usize, rows: i32, columns: i32, step: i32): void {
  let sum: u32 = 0;
  for (let column = 0; column < columns; column++, spans += step) {
    for (let span = spans, end = spans + 8 * rows; span < end; span += 8) {
      const address = max(load<i32>(span), 0);
      const last = load<i32>(span, 4) | 31;
      sum += load<u8>(address) + load<u8>(address + min(last, 64)) + load<u8>(address + min(last, 128));
    }
  }
  keepLoads(sum);
}

/**
 * Writes a line for each row, of its spans between separators, until the next would pass `limit`. The spans of each column
 * are `step` bytes after those of the last. An address below 0 is the complement of an offset from `own`. It notes each
 * line's end, counted from `out`, and returns how many there are.
 */
// prettier-ignore
export function writeLines(
  spans: usize, rows: i32, columns: i32, step: i32, separator: i32, own: usize, out: usize, limit: usize, ends: usize,
): i32 {
  let to = out;
  for (let row = 0; row < rows; row++, spans += 8) {
    if (row % GROUP === 0) prefetch(spans, min(GROUP, rows - row), columns, step);
    for (let span = spans, last = spans + columns * step; span < last; span += step) {
      const address = load<i32>(span);
      const from = select<usize>(own + ~address, address, address < 0);
      const length = load<usize>(span, 4);
      if (length >= limit - to) return row;
      let at: usize = 0;
      do {
        v128.store(to + at, v128.load(from + at));
        v128.store(to + at, v128.load(from + at, 16), 16);
      } while ((at += 32) < length);
      store<u8>((to += length), separator);
      to++;
    }
    store<u8>(to - 1, LINE_FEED);
    store<u32>(ends + 4 * row, to - out);
  }
  return rows;
}
