// Parquet's DELTA_BINARY_PACKED encoding.
import { afterVarint, readVarint } from "../varint";

function unzigzag(value: u64): u64 {
  return (value >> 1) ^ -(value & 1);
}

function bitsAt(from: usize, bit: u64, bits: u64): u64 {
  const at = from + <usize>(bit >> 3);
  const word = (load<u64>(at) >> (bit & 7)) | (((<u64>load<u8>(at, 8)) << 1) << (63 - (bit & 7)));
  return bits === 0 ? 0 : word & (u64.MAX_VALUE >> (64 - bits));
}

/** Writes `count` integers of 4 or 8 bytes, where `count` is at least 1. False if the bytes do not hold them. */
export function readDeltas(at: usize, end: usize, count: u32, width: u32, out: usize): bool {
  const blockSize = readVarint(at, end);
  const miniblocks = readVarint(afterVarint, end);
  const total = readVarint(afterVarint, end);
  let value = unzigzag(readVarint(afterVarint, end));
  at = afterVarint;
  if (at > end || total < count || miniblocks === 0 || miniblocks > blockSize || blockSize > 1 << 30) return false;
  const miniblockSize = blockSize / miniblocks;
  store<u64>(out, value);
  for (let left = <u64>count - 1; left > 0;) {
    const leastDelta = unzigzag(readVarint(at, end));
    const widths = afterVarint;
    if (<u64>widths + miniblocks > <u64>end) return false;
    at = widths + <usize>miniblocks;
    for (let miniblock: usize = 0; miniblock < <usize>miniblocks && left > 0; miniblock++) {
      const bits = <u64>load<u8>(widths + miniblock);
      const wanted = min(miniblockSize, left);
      if (bits > 64 || (wanted * bits + 7) >> 3 > <u64>(end - at)) return false;
      for (let done: u64 = 0; done < wanted; done++) {
        value += leastDelta + bitsAt(at, done * bits, bits);
        store<u64>((out += width), value);
      }
      at += <usize>((wanted * bits + 7) >> 3);
      left -= wanted;
    }
  }
  return true;
}
