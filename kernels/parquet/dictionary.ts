// Finds the distinct values of a column chunk, in a hash table with linear probing.
import { MOST_DICTIONARY_BYTES, MOST_DICTIONARY_SIZE } from "../../src/kernels/parquet-layout";
import { copyShort } from "../copy";
import { haveSameBytes } from "../text/ascii";

/** Each bucket has a value's address in the dictionary, and its index. */
const TABLE = memory.data(8 * 2 * MOST_DICTIONARY_SIZE, 8);
/** Values that collide more often than this get no dictionary, so none can make the search quadratic. */
const MOST_PROBES = 256;
// oxlint-disable-next-line no-loss-of-precision -- AssemblyScript keeps all 64 bits.
const MULTIPLIER: u64 = 0x9e3779b97f4a7c15;

let bytes: usize = 0;

/** The length of the last dictionary. */
export function dictionaryBytes(): usize {
  return bytes;
}

function hashOf(at: usize, length: usize): u64 {
  let hash: u64 = 0;
  for (; length > 8; length -= 8, at += 8) hash = rotl((hash ^ load<u64>(at)) * MULTIPLIER, 29);
  hash = (hash ^ (load<u64>(at) & (u64.MAX_VALUE >> (64 - 8 * <u64>length)))) * MULTIPLIER;
  return (hash ^ (hash >> 32)) * MULTIPLIER;
}

/**
 * Takes values in the plain encoding, where a width of 0 stands for strings. It writes the distinct ones to `out`, and an
 * index for each. Returns how many there are, or -1 if they are too many.
 */
export function encodeDictionary(at: usize, count: i32, width: u32, mostSize: i32, out: usize, indexes: usize): i32 {
  const bits = 33 - clz(mostSize - 1);
  memory.fill(TABLE, 0, 8 << bits);
  let size = 0;
  bytes = 0;
  for (let row = 0; row < count; row++) {
    const length: usize = width === 0 ? load<u32>(at) + 4 : width;
    let bucket = <u32>(hashOf(at, length) >> (64 - bits));
    for (let probes = 0; ; bucket = (bucket + 1) & ((1 << bits) - 1)) {
      const known = load<usize>(TABLE + 8 * bucket);
      if (known !== 0 && haveSameBytes(known, at, length)) break;
      if (++probes > MOST_PROBES) return -1;
      if (known !== 0) continue;
      if (size === mostSize || bytes + length > <usize>MOST_DICTIONARY_BYTES) return -1;
      copyShort(at, out + bytes, length);
      store<usize>(TABLE + 8 * bucket, out + bytes);
      store<i32>(TABLE + 8 * bucket, size++, 4);
      bytes += length;
      break;
    }
    store<i32>(indexes + 4 * row, load<i32>(TABLE + 8 * bucket, 4));
    at += length;
  }
  return size;
}
