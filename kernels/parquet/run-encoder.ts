// Writes what runs.ts reads.
import { writeVarint } from "../varint";

/** Fewer equal values than this are packed with their neighbours. */
const SHORTEST_REPEAT = 16;
/** So many have a header of one byte. */
const LONGEST_PACKED = 63 * 8;

/** Writes integers in `bits` bits each, and zeros up to a multiple of eight of them. Returns the end. */
export function packBits(values: usize, count: i32, bits: u32, out: usize): usize {
  let word: u64 = 0;
  let filled: u32 = 0;
  for (let at = 0; at < ((count + 7) & ~7); at++) {
    word |= (<u64>(at < count ? load<u32>(values + 4 * at) : 0)) << filled;
    filled += bits;
    store<u64>(out, word);
    out += filled >> 3;
    word >>= filled & ~7;
    filled &= 7;
  }
  return out;
}

function repeatsAt(values: usize, at: i32, end: i32): i32 {
  let next = at + 1;
  while (next < end && load<u32>(values + 4 * next) === load<u32>(values + 4 * at)) next++;
  return next - at;
}

/** Returns the end of what it wrote. */
export function writeRuns(values: usize, count: i32, bits: u32, out: usize): usize {
  for (let at = 0; at < count;) {
    let length = repeatsAt(values, at, count);
    if (length >= SHORTEST_REPEAT || at + length === count) {
      out = writeVarint(length << 1, out);
      store<u32>(out, load<u32>(values + 4 * at));
      out += (bits + 7) >> 3;
    } else {
      length = 8;
      while (length < LONGEST_PACKED && at + length < count) {
        if (repeatsAt(values, at + length, min(count, at + length + SHORTEST_REPEAT)) === SHORTEST_REPEAT) break;
        length += 8;
      }
      out = packBits(values + 4 * at, min(length, count - at), bits, writeVarint((length >> 2) | 1, out));
    }
    at += length;
  }
  return out;
}
