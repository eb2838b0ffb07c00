// Stored numbers as JavaScript ones.

const POWERS_OF_TEN = Array.from({ length: 13 }, (_, power) => 10 ** power);

/** An integer of 1, 2 or 4 bytes, or of any number of 8-byte words. It is a bigint only beyond 2^53. */
export function integerAt(view: DataView, at: number, width: number, isSigned = true): number | bigint {
  if (width === 4) return isSigned ? view.getInt32(at, true) : view.getUint32(at, true);
  if (width === 2) return isSigned ? view.getInt16(at, true) : view.getUint16(at, true);
  if (width === 1) return isSigned ? view.getInt8(at) : view.getUint8(at);
  const high = isSigned ? view.getInt32(at + 4, true) : view.getUint32(at + 4, true);
  const value = high * 2 ** 32 + view.getUint32(at, true);
  let isSafe = Number.isSafeInteger(value);
  for (let word = 8; word < width; word += 4) isSafe &&= view.getInt32(at + word, true) === high >> 31;
  if (isSafe) return value;
  let big = 0n;
  for (let word = width - 8; word >= 0; word -= 8) big = (big << 64n) | view.getBigUint64(at + word, true);
  return isSigned ? BigInt.asIntN(width * 8, big) : big;
}

export function floatAt(view: DataView, at: number, bits: number): number {
  if (bits === 64) return view.getFloat64(at, true);
  if (bits === 32) return view.getFloat32(at, true);
  const half = view.getUint16(at, true);
  const [sign, exponent, fraction] = [half >> 15 ? -1 : 1, (half >> 10) & 31, (half & 1023) / 1024];
  if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

/** A 32-bit float gets the fewest digits that give it again, so that 0.1 stays 0.1. */
export function shortFloatAt(view: DataView, at: number, bits: number): number {
  const value = floatAt(view, at, bits);
  if (bits !== 32) return value;
  const size = Math.abs(value);
  let scale = 0;
  while (scale < POWERS_OF_TEN.length && size * POWERS_OF_TEN[scale] < 1e5) scale++;
  for (let digits = 6; digits <= 9; digits++, scale++) {
    // With these powers the product is exact, so it rounds as `toPrecision` does, and no string is made.
    const power = size < 1e6 && scale < POWERS_OF_TEN.length ? POWERS_OF_TEN[scale] : 0;
    const short = power
      ? (Math.sign(value) * Math.floor(size * power + 0.5)) / power
      : Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}
