// The Huffman coding of Zstandard's literals (RFC 8878, section 4.2).
import * as fse from "./fse";

const MOST_BITS = 11;
/** By the next MOST_BITS of a stream: a symbol, and above it the length of its code. */
const CODES = memory.data(2 << MOST_BITS, 2);
const WEIGHTS = memory.data(260);
const WEIGHT_TABLE = memory.data(8 << 6, 8);

/** Decodes weights that two states take turns to give. Returns how many there are, or 0 if they are damaged. */
function readCodedWeights(from: usize, end: usize): i32 {
  const stream = fse.readCounts(from, end, 6, 256);
  if (stream === 0) return 0;
  const log = fse.accuracy;
  fse.buildTable(WEIGHT_TABLE, fse.COUNTS, fse.symbols, log);
  let bit = fse.bitsOfStream(stream, end) - 2 * log;
  if (bit < 0) return 0;
  let entry = WEIGHT_TABLE + 8 * fse.bitsAt(stream, bit + log, log);
  let other = WEIGHT_TABLE + 8 * fse.bitsAt(stream, bit, log);
  for (let count = 0; count < 254; count++) {
    store<u8>(WEIGHTS + count, load<u32>(entry, fse.BASELINE));
    store<u8>(WEIGHTS + count, load<u32>(other, fse.BASELINE), 1);
    if ((bit -= load<u8>(entry, fse.STATE_BITS)) < 0) return count + 2;
    const next = fse.nextEntry(WEIGHT_TABLE, entry, stream, bit);
    entry = other;
    other = next;
  }
  return 0;
}

function buildCodes(count: i32): bool {
  let total = 0;
  for (let symbol = 0; symbol < count; symbol++) {
    const weight = <i32>load<u8>(WEIGHTS + symbol);
    if (weight > MOST_BITS) return false;
    total += (1 << weight) >> 1;
  }
  // The last symbol's weight is whatever makes the total a power of two.
  const longest = 32 - clz(total);
  const rest = (1 << longest) - total;
  if (total === 0 || longest > MOST_BITS || popcnt(rest) !== 1) return false;
  store<u8>(WEIGHTS + count, 32 - clz(rest));
  let at = CODES;
  for (let weight = 1; weight <= longest; weight++) {
    const bits = longest + 1 - weight;
    for (let symbol = 0; symbol <= count; symbol++) {
      if (load<u8>(WEIGHTS + symbol) !== weight) continue;
      for (const end = at + (2 << (MOST_BITS - bits)); at < end; at += 2) store<u16>(at, symbol | (bits << 8));
    }
  }
  return true;
}

/** Reads the description of the codes that `decodeLiterals` will use. Returns its end, or 0 if it is damaged. */
export function readCodes(from: usize, end: usize): usize {
  const header = <i32>load<u8>(from++);
  const after = from + (header < 128 ? header : (header - 126) >> 1);
  if (after > end) return 0;
  for (let at = 0; at < header - 127; at++) {
    store<u8>(WEIGHTS + at, (load<u8>(from + (at >> 1)) >> (at & 1 ? 0 : 4)) & 15);
  }
  return buildCodes(header < 128 ? readCodedWeights(from, after) : header - 127) ? after : 0;
}

/** Decodes up to five symbols from one load, and returns the new position. */
function decodeFew(stream: usize, bit: i32, count: i32, out: usize): i32 {
  let word = load<u64>(stream + (bit >> 3) - 7) << (8 - (bit & 7));
  for (let at = 0; at < count; at++) {
    const code = <i32>load<u16>(CODES + 2 * <usize>(word >> (64 - MOST_BITS)));
    store<u8>(out + at, code);
    word <<= code >> 8;
    bit -= code >> 8;
  }
  return bit;
}

function decodeRest(stream: usize, bit: i32, out: usize, end: usize): bool {
  for (; out < end && bit >= 0; out += 5) bit = decodeFew(stream, bit, min(5, <i32>(end - out)), out);
  return bit === 0;
}

/** False if the streams are damaged. */
export function decodeLiterals(from: usize, end: usize, hasFourStreams: bool, out: usize, count: usize): bool {
  if (!hasFourStreams) return decodeRest(from, fse.bitsOfStream(from, end), out, out + count);
  const a = from + 6;
  const b = a + load<u16>(from);
  const c = b + load<u16>(from, 2);
  const d = c + load<u16>(from, 4);
  const share = (count + 3) / 4;
  if (d > end || share * 3 > count) return false;
  let bitA = fse.bitsOfStream(a, b);
  let bitB = fse.bitsOfStream(b, c);
  let bitC = fse.bitsOfStream(c, d);
  let bitD = fse.bitsOfStream(d, end);
  let to = out;
  // The streams do not depend on each other, so the processor works on all four at once.
  for (; to + 3 * share + 5 <= out + count && (bitA | bitB | bitC | bitD) >= 0; to += 5) {
    bitA = decodeFew(a, bitA, 5, to);
    bitB = decodeFew(b, bitB, 5, to + share);
    bitC = decodeFew(c, bitC, 5, to + 2 * share);
    bitD = decodeFew(d, bitD, 5, to + 3 * share);
  }
  return (
    decodeRest(a, bitA, to, out + share) &&
    decodeRest(b, bitB, to + share, out + 2 * share) &&
    decodeRest(c, bitC, to + 2 * share, out + 3 * share) &&
    decodeRest(d, bitD, to + 3 * share, out + count)
  );
}
