// Zstandard's bit streams, and the tables of its finite state entropy coding (RFC 8878, section 4.1).

// An entry of a table. The first two fields say what its symbol stands for, and the others how to find the next state.
export const BASELINE = 0;
export const EXTRA_BITS = 4;
export const STATE_BITS = 5;
export const NEXT_STATE = 6;

/** By symbol, how many states it has. It is -1 for one that is rarer than a single state. */
export const COUNTS = memory.data(2 * 256, 2);
const NEXT_OF_SYMBOL = memory.data(2 * 256, 2);

// What `readCounts` has found.
export let accuracy = 0;
export let symbols = 0;

/** Up to 31 bits, from this one on. A stream is read from its end, so `bit` may be a little below 0 in a damaged one. */
export function bitsAt(stream: usize, bit: i32, count: i32): i32 {
  return (<i32>(load<u64>(stream + (bit >> 3)) >> (bit & 7))) & ((1 << count) - 1);
}

/** How many bits come before the stream's end mark, or -1 if it has none. */
export function bitsOfStream(stream: usize, end: usize): i32 {
  const last = end > stream ? <i32>load<u8>(end - 1) : 0;
  return last === 0 ? -1 : 8 * <i32>(end - stream - 1) + 31 - clz(last);
}

/** Reads the description of a table into COUNTS. Returns its end, or 0 if it is damaged. */
export function readCounts(from: usize, end: usize, mostAccuracy: i32, mostSymbols: i32): usize {
  accuracy = bitsAt(from, 0, 4) + 5;
  if (accuracy > mostAccuracy) return 0;
  let bit = 4;
  symbols = 0;
  for (let left = 1 << accuracy; left > 0;) {
    if (symbols >= mostSymbols || from + (bit >> 3) >= end) return 0;
    const bits = 32 - clz(left + 1);
    const lowMask = (1 << (bits - 1)) - 1;
    const shortValues = (1 << bits) - 2 - left;
    let value = bitsAt(from, bit, bits);
    const isShort = (value & lowMask) < shortValues;
    value = isShort ? value & lowMask : value > lowMask ? value - shortValues : value;
    bit += bits - <i32>isShort;
    store<i16>(COUNTS + 2 * symbols++, value - 1);
    left -= abs(value - 1);
    for (let zeros = 3; value === 1 && zeros === 3; bit += 2) {
      zeros = bitsAt(from, bit, 2);
      if (symbols + zeros > mostSymbols) return 0;
      for (let zero = 0; zero < zeros; zero++) store<i16>(COUNTS + 2 * symbols++, 0);
    }
  }
  from += (bit + 7) >> 3;
  return from <= end ? from : 0;
}

/** Fills a table of 2^log entries from counts that add up to that. Each entry's baseline is its symbol. */
export function buildTable(table: usize, counts: usize, symbolCount: i32, log: i32): void {
  const size = 1 << log;
  let firstRare = size;
  for (let symbol = 0; symbol < symbolCount; symbol++) {
    const count = <i32>load<i16>(counts + 2 * symbol);
    if (count < 0) store<u32>(table + 8 * --firstRare, symbol, BASELINE);
    store<u16>(NEXT_OF_SYMBOL + 2 * symbol, abs(count));
  }
  const step = (size >> 1) + (size >> 3) + 3;
  for (let symbol = 0, state = 0; symbol < symbolCount; symbol++) {
    for (let left = <i32>load<i16>(counts + 2 * symbol); left > 0; left--) {
      store<u32>(table + 8 * state, symbol, BASELINE);
      do state = (state + step) & (size - 1);
      while (state >= firstRare);
    }
  }
  for (let entry = table; entry < table + 8 * size; entry += 8) {
    const nextAt = NEXT_OF_SYMBOL + 2 * load<u32>(entry, BASELINE);
    const next = <i32>load<u16>(nextAt);
    const bits = log - 31 + clz(next);
    store<u16>(nextAt, next + 1);
    store<u8>(entry, bits, STATE_BITS);
    store<u16>(entry, (next << bits) - size, NEXT_STATE);
  }
}

/** The entry that follows one, given the position from which its STATE_BITS are read. */
export function nextEntry(table: usize, entry: usize, stream: usize, bit: i32): usize {
  return table + 8 * (<i32>load<u16>(entry, NEXT_STATE) + bitsAt(stream, bit, load<u8>(entry, STATE_BITS)));
}
