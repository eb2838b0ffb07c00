// Integers as decimal digits. Each function returns the end of its text, and may write 16 bytes beyond that.
import { MINUS, POINT, ZERO } from "../text/ascii";

// oxlint-disable-next-line no-loss-of-precision -- AssemblyScript keeps all 64 bits.
export const EIGHT_ZEROS: u64 = 0x3030303030303030;
const E8: u64 = 100_000_000;

const LIMBS = memory.data(32, 8);
const GROUPS = memory.data(40, 4);

/** The digits of a number below 10^8, one to a byte and the first in the lowest. It divides all lanes of a word at once. */
export function eightDigits(value: u32): u64 {
  const fours = (<u64>(value / 10000)) | ((<u64>(value % 10000)) << 32);
  const hundreds = ((fours * 10486) >> 20) & 0x7f0000007f;
  const twos = hundreds | ((fours - 100 * hundreds) << 16);
  const tens = ((twos * 103) >> 10) & 0x000f000f000f000f;
  return tens | ((twos - 10 * tens) << 8);
}

/** Writes exactly `count` digits, from 1 to 8. */
export function writePadded(value: u32, count: i32, out: usize): usize {
  store<u64>(out, (eightDigits(value) | EIGHT_ZEROS) >> (64 - 8 * count));
  return out + count;
}

function writeSmall(value: u32, out: usize): usize {
  const digits = eightDigits(value);
  const zeros = ctz(digits | ((<u64>1) << 56)) & ~7;
  store<u64>(out, (digits | EIGHT_ZEROS) >> zeros);
  return out + 8 - <usize>(zeros >> 3);
}

export function writeUnsigned(value: u64, out: usize): usize {
  if (value < E8) return writeSmall(<u32>value, out);
  const high = value / E8;
  out = high < E8 ? writeSmall(<u32>high, out) : writePadded(<u32>(high % E8), 8, writeSmall(<u32>(high / E8), out));
  return writePadded(<u32>(value - high * E8), 8, out);
}

export function writeInteger(value: i64, out: usize): usize {
  store<u8>(out, MINUS);
  return writeUnsigned(abs(value), out + <usize>(value < 0));
}

/** Makes room for `by` bytes before the text between two addresses. */
function shift(from: usize, to: usize, by: usize): void {
  if (to - from <= 16) v128.store(from + by, v128.load(from));
  else memory.copy(from + by, from, to - from);
}

export function writeZeros(count: i32, out: usize): usize {
  for (let at = 0; at < count; at++) store<u8>(out + at, ZERO);
  return out + count;
}

/** Divides the digits between two addresses by 10^scale, by giving them a point or more zeros. */
export function scaleDigits(start: usize, end: usize, scale: i32): usize {
  if (scale <= 0) return scale === 0 || load<u8>(start) === ZERO ? end : writeZeros(-scale, end);
  const missing = scale + 1 - <i32>(end - start);
  if (missing > 0) {
    shift(start, end, missing);
    writeZeros(missing, start);
    end += missing;
  }
  shift(end - scale, end, 1);
  store<u8>(end - scale, POINT);
  return end + 1;
}

/** Writes the magnitude of an integer of up to 32 bytes, by long division. */
function writeWide(at: usize, width: i32, isNegative: bool, out: usize): usize {
  let carry = <u64>isNegative;
  for (let limb = 0; limb < width; limb += 4) {
    carry += load<u32>(at + limb) ^ (isNegative ? u32.MAX_VALUE : 0);
    store<u32>(LIMBS + limb, <u32>carry);
    carry >>= 32;
  }
  let groups = 0;
  for (let any: u64 = 1; any !== 0; groups++) {
    let rest: u64 = 0;
    any = 0;
    for (let limb = width - 4; limb >= 0; limb -= 4) {
      rest = (rest << 32) | load<u32>(LIMBS + limb);
      store<u32>(LIMBS + limb, <u32>(rest / E8));
      any |= rest / E8;
      rest %= E8;
    }
    store<u32>(GROUPS + 4 * groups, <u32>rest);
  }
  out = writeSmall(load<u32>(GROUPS + 4 * --groups), out);
  while (groups > 0) out = writePadded(load<u32>(GROUPS + 4 * --groups), 8, out);
  return out;
}

/** Writes the two's complement integer at an address, divided by 10^scale. */
export function writeScaled(at: usize, width: i32, scale: i32, out: usize): usize {
  const unused = 64 - 8 * min(width, 8);
  const low = (load<i64>(at) << unused) >> unused;
  const isNegative = load<i8>(at + width - 1) < 0;
  let fits = true;
  for (let word = 8; word < width; word += 8) if (load<i64>(at + word) !== low >> 63) fits = false;
  store<u8>(out, MINUS);
  out += <usize>isNegative;
  const end = fits ? writeUnsigned(isNegative ? -low : low, out) : writeWide(at, width, isNegative, out);
  return scaleDigits(out, end, scale);
}
