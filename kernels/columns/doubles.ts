// The text that JavaScript gives a double. Its digits come from Giulietti's Schubfach algorithm.
import { GREATEST_POWER, LEAST_POWER } from "../../src/kernels/column-layout";
import { MINUS, POINT, ZERO } from "../text/ascii";
import { scaleDigits, writeUnsigned } from "./digits";

const POWERS = memory.data(16 * (GREATEST_POWER - LEAST_POWER + 1), 16);
const LOW_HALF: u64 = 0xffffffff;
const HIDDEN_BIT: u64 = 0x10000000000000;
const NAN_TEXT = 0x4e614e;
// oxlint-disable-next-line no-loss-of-precision -- AssemblyScript keeps all 64 bits.
const INFINITY_TEXT: u64 = 0x7974696e69666e49;
const E_PLUS = 0x2b65;
const E_MINUS = 0x2d65;

/** The power of ten by which the result of `shortestDigits` is multiplied. */
let exponent = 0;

/** The caller fills this table with the first 128 bits of each power, rounded up. */
export function powersOfTen(): usize {
  return POWERS;
}

function highProduct(a: u64, b: u64): u64 {
  const middle = (a >> 32) * (b & LOW_HALF) + (((a & LOW_HALF) * (b & LOW_HALF)) >> 32);
  const other = (a & LOW_HALF) * (b >> 32) + (middle & LOW_HALF);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
}

/** The top 64 bits of a 192-bit product, rounded to odd. */
function timesPower(power: usize, factor: u64): u64 {
  const carried = highProduct(load<u64>(power), factor);
  const low = load<u64>(power, 8) * factor + carried;
  return (highProduct(load<u64>(power, 8), factor) + <u64>(low < carried)) | (<u64>(low > 1));
}

function shortestDigits(bits: u64): u64 {
  const fraction = bits & (HIDDEN_BIT - 1);
  const biased = <i32>(bits >> 52);
  const significand = biased === 0 ? fraction : fraction | HIDDEN_BIT;
  const twos = max(biased, 1) - 1075;
  const isLowerCloser = fraction === 0 && biased > 1;
  exponent = (twos * 1262611 - (isLowerCloser ? 524031 : 0)) >> 22;
  const shift = twos + ((-exponent * 1741647) >> 19) + 1;
  const power = POWERS + 16 * (-exponent - LEAST_POWER);
  // These three are four times the value and the ends of the interval that rounds to it.
  const value = timesPower(power, (4 * significand) << shift);
  const lower = timesPower(power, (4 * significand - 2 + <u64>isLowerCloser) << shift) + (significand & 1);
  const upper = timesPower(power, (4 * significand + 2) << shift) - (significand & 1);
  const digits = value / 4;
  const fewer = digits / 10;
  if (digits >= 10 && lower <= 40 * fewer !== 40 * fewer + 40 <= upper) {
    exponent++;
    return fewer + <u64>(40 * fewer + 40 <= upper);
  }
  if (lower <= 4 * digits !== 4 * digits + 4 <= upper) return digits + <u64>(4 * digits + 4 <= upper);
  return digits + <u64>(value + (digits & 1) > 4 * digits + 2);
}

export function writeDouble(value: f64, out: usize): usize {
  store<u8>(out, MINUS);
  out += <usize>(value < 0);
  const size = abs(value);
  if (!isFinite(size)) {
    store<u64>(out, isNaN(size) ? NAN_TEXT : INFINITY_TEXT);
    return out + (isNaN(size) ? 3 : 8);
  }
  // A decimal of up to 15 digits is the shortest text of the double that is nearest to it.
  const cents = nearest(size * 100);
  if (size < 1e12 && cents / 100 === size) {
    const whole = <i64>size;
    const fraction = <u32>(<i64>cents - 100 * whole);
    const tenths = fraction / 10;
    const end = writeUnsigned(whole, out);
    store<u32>(end, POINT | ((ZERO + tenths) << 8) | ((ZERO + fraction - 10 * tenths) << 16));
    return end + 2 * <usize>(fraction !== 0) + <usize>(fraction !== 10 * tenths);
  }
  const digits = shortestDigits(reinterpret<u64>(size));
  let end = writeUnsigned(digits, out);
  const beforePoint = <i32>(end - out) + exponent;
  while (load<u8>(end - 1) === ZERO) end--;
  const count = <i32>(end - out);
  if (beforePoint > -6 && beforePoint <= 21) return scaleDigits(out, end, count - beforePoint);
  end = scaleDigits(out, end, count - 1);
  store<u16>(end, beforePoint > 0 ? E_PLUS : E_MINUS);
  return writeUnsigned(abs(beforePoint - 1), end + 2);
}
