// The least and the greatest value of a column chunk, for its statistics.
import * as layout from "../../src/kernels/parquet-layout";

/** An integer that sorts as the number does. */
function rankOf(at: usize, width: u32, order: i32): i64 {
  const bits = load<i64>(at) << (64 - 8 * width);
  if (order === layout.FLOAT_ORDER) return bits ^ ((bits >> 63) & i64.MAX_VALUE);
  return order === layout.UNSIGNED_ORDER ? bits ^ i64.MIN_VALUE : bits;
}

function isBefore(a: usize, b: usize, width: u32, order: i32): bool {
  if (order < layout.BYTES_ORDER) return rankOf(a, width, order) < rankOf(b, width, order);
  if (order === layout.SIGNED_BYTES_ORDER && load<i8>(a) !== load<i8>(b)) return load<i8>(a) < load<i8>(b);
  const lengthA = width === 0 ? load<u32>(a - 4) : width;
  const lengthB = width === 0 ? load<u32>(b - 4) : width;
  for (let at: u32 = 0; at < min(lengthA, lengthB); at++) {
    if (load<u8>(a + at) !== load<u8>(b + at)) return load<u8>(a + at) < load<u8>(b + at);
  }
  return lengthA < lengthB;
}

/** Takes one value or more in the plain encoding, and writes the addresses of two. A NaN sorts to one of the ends. */
export function findExtremes(at: usize, count: i32, width: u32, order: i32, out: usize): void {
  if (width === 0) at += 4;
  let least = at;
  let greatest = at;
  for (let row = 1; row < count; row++) {
    at += width === 0 ? load<u32>(at - 4) + 4 : width;
    if (isBefore(greatest, at, width, order)) greatest = at;
    else if (isBefore(at, least, width, order)) least = at;
  }
  store<usize>(out, least);
  store<usize>(out, greatest, 4);
}
