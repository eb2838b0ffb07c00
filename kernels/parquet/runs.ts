// Parquet's hybrid of run lengths and bit packing, which holds levels and dictionary indexes.
import { afterVarint, readVarint } from "../varint";

let taken: u32 = 0;

/** How many values of the run at which `readRuns` stopped have been read. */
export function takenOfRun(): u32 {
  return taken;
}

/** Writes `count` values of up to 32 bits as integers, from the one with the number `first`. */
export function unpackBits(from: usize, bits: u32, first: u32, count: u32, out: usize): void {
  const mask = ((<u64>1) << bits) - 1;
  let bit = <u64>first * bits;
  for (const end = out + 4 * count; out < end; out += 4, bit += bits) {
    store<u32>(out, <u32>((load<u64>(from + <usize>(bit >> 3)) >> (bit & 7)) & mask));
  }
}

/**
 * Writes `count` values as integers, and passes over `skipped` of the first run. Returns the offset of the run that has
 * the next value, or -1 if the bytes are damaged or end too soon.
 */
export function readRuns(start: usize, end: usize, bits: u32, skipped: u32, count: u32, out: usize): i32 {
  let run = start;
  taken = skipped;
  while (count > 0) {
    const header = readVarint(run, end);
    const at = afterVarint;
    if (at > end || header > <u64>u32.MAX_VALUE) return -1;
    const isPacked = (header & 1) !== 0;
    const length = isPacked ? (header >> 1) * 8 : header >> 1;
    const wanted = <u32>min(length - taken, <u64>count);
    const bytes = ((isPacked ? <u64>(taken + wanted) : 1) * bits + 7) >> 3;
    if (bytes > <u64>(end - at)) return -1;
    if (isPacked) unpackBits(at, bits, taken, wanted, out);
    else {
      const value = load<u64>(at) & (((<u64>1) << (8 * bytes)) - 1);
      if (value >> bits !== 0) return -1;
      const values = i32x4.splat(<i32>value);
      for (let done: u32 = 0; done < wanted; done += 4) v128.store(out + 4 * done, values);
    }
    out += 4 * wanted;
    count -= wanted;
    taken += wanted;
    if (<u64>taken < length) break;
    run = at + <usize>bytes;
    taken = 0;
  }
  return <i32>(run - start);
}
