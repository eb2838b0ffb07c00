// Makes columns from dictionaries, and from Arrow's strings.
import { copyShort } from "../copy";

/** Copies the values with these indexes. False if one is not below `size`. */
export function takeFixed(values: usize, width: u32, size: u32, indexes: usize, count: u32, out: usize): bool {
  const end = indexes + 4 * count;
  for (let at = indexes; at < end; at += 4, out += width) {
    const index = load<u32>(at);
    if (index >= size) return false;
    if (width <= 8) store<u64>(out, load<u64>(values + index * width));
    else copyShort(values + index * width, out, width);
  }
  return true;
}

/** How many bytes `packStrings` would write. */
export function lengthOfStrings(bytes: usize, starts: usize, count: i32): f64 {
  let total: i64 = 4 * count;
  for (let at = 0; at < count; at++) total += load<u32>(bytes + load<u32>(starts + 4 * at) - 4);
  return <f64>total;
}

/** Copies strings so that they follow each other, and replaces their starts with the new ones. */
export function packStrings(bytes: usize, starts: usize, count: i32, out: usize): void {
  for (let at = 0, end: usize = 0; at < count; at++) {
    const from = bytes + load<u32>(starts + 4 * at) - 4;
    const length = load<usize>(from) + 4;
    copyShort(from, out + end, length);
    store<u32>(starts + 4 * at, end + 4);
    end += length;
  }
}

/** The same for strings between Arrow's offsets, of which the first points at `bytes`. False unless those ascend. */
export function packOffsets(bytes: usize, offsets: usize, count: i32, out: usize, starts: usize): bool {
  const first = load<i32>(offsets);
  const last = load<i32>(offsets + 4 * count);
  for (let at = 0; at < count; at++) {
    const from = load<i32>(offsets + 4 * at);
    const to = load<i32>(offsets + 4 * at, 4);
    if (to < from || to > last) return false;
    const start = from - first + 4 * at + 4;
    store<i32>(out + start - 4, to - from);
    copyShort(bytes + from - first, out + start, to - from);
    store<i32>(starts + 4 * at, start);
  }
  return true;
}
