// Writes Snappy's raw format, by a greedy search for matches of four bytes in blocks of 64 KB.
import { copyShort } from "../copy";
import { writeVarint } from "../varint";

const BLOCK_BYTES: usize = 1 << 16;
const TABLE_BITS = 14;
/** By the hash of four bytes, where in the block they last were. */
const TABLE = memory.data(2 << TABLE_BITS, 2);

function writeLiteral(from: usize, end: usize, out: usize): usize {
  if (from === end) return out;
  const last = <u32>(end - from) - 1;
  store<u32>(out, last < 60 ? last << 2 : (61 << 2) | (last << 8));
  out += last < 60 ? 1 : 3;
  copyShort(from, out, end - from);
  return out + end - from;
}

function writeMatch(offset: u32, length: u32, out: usize): usize {
  if (length < 12 && offset < 2048) {
    store<u16>(out, 1 | ((length - 4) << 2) | ((offset >> 8) << 5) | (offset << 8));
    return out + 2;
  }
  for (; length > 0; length -= min(length, 64), out += 3) {
    store<u32>(out, 2 | ((min(length, 64) - 1) << 2) | (offset << 8));
  }
  return out;
}

function matchLength(earlier: usize, at: usize, end: usize): usize {
  for (let length: usize = 0; at + length < end; length += 8) {
    const different = load<u64>(earlier + length) ^ load<u64>(at + length);
    if (different !== 0) return min(length + <usize>(ctz(different) >> 3), end - at);
  }
  return end - at;
}

function compressBlock(start: usize, end: usize, out: usize): usize {
  memory.fill(TABLE, 0, 2 << TABLE_BITS);
  let written = start;
  for (let at = start + 1; at + 4 <= end;) {
    const word = load<u32>(at);
    const bucket = TABLE + 2 * ((word * 0x1e35a7bd) >> (32 - TABLE_BITS));
    const earlier = start + load<u16>(bucket);
    store<u16>(bucket, <u16>(at - start));
    // The longer nothing has matched, the larger the steps.
    if (load<u32>(earlier) !== word) at += ((at - written) >> 4) + 1;
    else {
      const length = matchLength(earlier, at, end);
      out = writeMatch(<u32>(at - earlier), <u32>length, writeLiteral(written, at, out));
      written = at += length;
    }
  }
  return writeLiteral(written, end, out);
}

/** Returns the length of what it wrote. */
export function compressSnappy(from: usize, end: usize, out: usize): usize {
  let to = writeVarint(<u32>(end - from), out);
  for (; from < end; from += BLOCK_BYTES) to = compressBlock(from, min(from + BLOCK_BYTES, end), to);
  return to - out;
}
