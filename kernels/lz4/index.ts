// LZ4's block format: https://github.com/lz4/lz4/blob/dev/doc/lz4_Block_format.md
export { firstFreeAddress } from "../memory";

/** A length of this size in a token goes on in the next bytes. */
const LONG: usize = 15;
const LEAST_MATCH: usize = 4;

/**
 * Decompresses the block from `at` to `end` into `to`, and gives the end of its output, or 0 if the block is damaged.
 * Matches may reach back to `first`. It reads and writes up to 32 bytes past `end` and `limit`.
 */
export function decompressBlock(at: usize, end: usize, first: usize, to: usize, limit: usize): usize {
  while (at < end) {
    const token = <usize>load<u8>(at++);
    let literals = token >> 4;
    if (literals === LONG) {
      do literals += load<u8>(at);
      while (load<u8>(at++) === 255 && at < end && literals <= limit - to);
    }
    if (at > end || literals > end - at || literals > limit - to) return 0;
    v128.store(to, v128.load(at));
    for (let done: usize = 16; done < literals; done += 16) v128.store(to + done, v128.load(at + done));
    at += literals;
    to += literals;
    // The last sequence has no match.
    if (at === end) return to;

    const distance = <usize>load<u16>(at);
    at += 2;
    let length = (token & LONG) + LEAST_MATCH;
    if (length === LONG + LEAST_MATCH) {
      do length += load<u8>(at);
      while (load<u8>(at++) === 255 && at < end && length <= limit - to);
    }
    if (distance - 1 >= to - first || length > limit - to) return 0;
    const from = to - distance;
    if (distance >= 16) {
      v128.store(to, v128.load(from));
      v128.store(to, v128.load(from, 16), 16);
      for (let done: usize = 32; done < length; done += 16) v128.store(to + done, v128.load(from + done));
    } else {
      // The match overlaps its own output, which repeats the last few bytes.
      for (let done: usize = 0; done < length; done++) store<u8>(to + done, load<u8>(from + done));
    }
    to += length;
  }
  return 0;
}
