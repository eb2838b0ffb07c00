// The text of values of fixed width, with every digit. It is written as bytes, since a string for each value would
// cost more than all the rest of a join.
import { type DataType, type TickUnit, type TypeOfKind, UNIT_DIGITS, widthOf } from "../../data/data-type.js";
import { DAY_MS } from "../../time/duration.js";

/** Room for the longest text, which is that of a decimal with 76 digits and a scale of 127. */
export const TEXT_BYTES = 208;
/** The range of Date. Some writers put their "infinity" beyond it. */
export const LAST_MS = 8.64e15;

const JULIAN_DAY_OF_1970 = 2_440_588;
const [ZERO, MINUS, POINT, COLON, LETTER_T, LETTER_Z] = Buffer.from("0-.:TZ");
const POWERS_OF_TEN = Array.from({ length: 17 }, (_, power) => 10 ** power);

/** Writes the value at `at` to the start of `out`, and gives the text's length. */
export type TextWriter = (view: DataView, at: number, out: Buffer) => number;

function writeAscii(text: string, out: Buffer): number {
  for (let at = 0; at < text.length; at++) out[at] = text.charCodeAt(at);
  return text.length;
}

/** Writes exactly `count` digits of a number below 2^31, and gives their end. */
function writeDigits(value: number, count: number, out: Buffer, at: number): number {
  for (let to = at + count - 1, rest = value | 0; to >= at; to--) {
    const tenth = (rest / 10) | 0;
    out[to] = ZERO + rest - tenth * 10;
    rest = tenth;
  }
  return at + count;
}

/** Writes a safe integer, with a point before its last `scale` digits. */
function writeScaled(value: number, scale: number, out: Buffer): number {
  const size = Math.abs(value);
  let count = scale + 1;
  while (size >= POWERS_OF_TEN[count]) count++;
  let end = 0;
  if (value < 0) out[end++] = MINUS;
  if (count <= 9) end = writeDigits(size, count, out, end);
  else {
    const high = Math.floor(size / 1e9);
    end = writeDigits(size - high * 1e9, 9, out, writeDigits(high, count - 9, out, end));
  }
  if (scale === 0) return end;
  for (let at = end; at > end - scale; at--) out[at] = out[at - 1];
  out[end - scale] = POINT;
  return end + 1;
}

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

function writeDecimal(unscaled: number | bigint, scale: number, out: Buffer): number {
  if (typeof unscaled === "number" && scale >= 0 && scale < 16) return writeScaled(unscaled, scale, out);
  if (scale <= 0) return writeAscii(String(BigInt(unscaled) * 10n ** BigInt(-scale)), out);
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, "0");
  return writeAscii(`${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`, out);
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
  for (let digits = 6; bits === 32 && digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}

function writeFloat(value: number, out: Buffer): number {
  // A decimal of up to 15 digits is the shortest text of the double that is nearest to it.
  for (let scale = 0; scale <= 4 && Math.abs(value) < 1e11; scale += 2) {
    const scaled = Math.round(value * POWERS_OF_TEN[scale]);
    if (scaled / POWERS_OF_TEN[scale] !== value) continue;
    const end = writeScaled(scaled, scale, out);
    return scale > 0 && out[end - 1] === ZERO ? end - 1 : end;
  }
  return writeAscii(String(value), out);
}

type TimeType = TypeOfKind<"timestamp" | "time" | "date" | "duration">;

/** Splits the values of one type into whole milliseconds and the nanoseconds beyond those, with no bigint. */
export class TickReader {
  ms = 0;
  nanos = 0;
  readonly width: number;
  private readonly tickMs: number;
  private readonly ticksPerMs: number;

  constructor(type: TimeType) {
    const digits = type.kind === "date" ? 0 : UNIT_DIGITS[type.unit];
    this.width = widthOf(type);
    this.tickMs = type.kind === "date" ? DAY_MS : digits === 0 ? 1000 : 1;
    this.ticksPerMs = 10 ** Math.max(digits - 3, 0);
  }

  /** False beyond the range of Date. */
  read(view: DataView, at: number): boolean {
    const { width, ticksPerMs } = this;
    if (width === 4) this.ms = view.getInt32(at, true) * this.tickMs;
    else {
      // This is long division by halves, each of which is exact in a double.
      const high = view.getInt32(at + 4, true);
      const highMs = Math.floor(high / ticksPerMs);
      const rest = (high - highMs * ticksPerMs) * 2 ** 32 + view.getUint32(at, true);
      const lowMs = Math.floor(rest / ticksPerMs);
      this.nanos = (rest - lowMs * ticksPerMs) * (1e6 / ticksPerMs);
      this.ms = (highMs * 2 ** 32 + lowMs) * this.tickMs;
      if (width === 12) this.ms += (view.getInt32(at + 8, true) - JULIAN_DAY_OF_1970) * DAY_MS;
    }
    return Math.abs(this.ms) <= LAST_MS;
  }
}

/** A direct-mapped cache, since Date takes long over a date and a file has few. */
const dates = Array.from({ length: 1024 }, () => ({ day: NaN, text: "" }));

function writeDate(day: number, out: Buffer): number {
  const cached = dates[day & 1023];
  if (cached.day !== day) Object.assign(cached, { day, text: new Date(day * DAY_MS).toJSON().split("T")[0] });
  return writeAscii(cached.text, out);
}

function writeClock(msOfDay: number, nanos: number, unit: TickUnit, out: Buffer, at: number): number {
  const seconds = (msOfDay / 1000) | 0;
  writeDigits(seconds / 3600, 2, out, at);
  writeDigits(((seconds / 60) | 0) % 60, 2, out, at + 3);
  writeDigits(seconds % 60, 2, out, at + 6);
  out[at + 2] = out[at + 5] = COLON;
  const fraction = (msOfDay - seconds * 1000) * 1e6 + nanos;
  if (fraction === 0) return at + 8;
  const digits = UNIT_DIGITS[unit];
  out[at + 8] = POINT;
  return writeDigits(fraction / POWERS_OF_TEN[9 - digits], digits, out, at + 9);
}

/** ISO 8601, or the stored number where that is beyond the range of Date. */
function isoWriter(type: TypeOfKind<"timestamp" | "time" | "date">): TextWriter {
  const ticks = new TickReader(type);
  const isUtc = type.kind === "timestamp" ? type.zone !== undefined : type.kind === "time" && type.isUtc;
  const [unit, hasDate] = [type.kind === "date" ? undefined : type.unit, type.kind !== "time"];
  return (view, at, out) => {
    if (!ticks.read(view, at)) return writeAscii(String(integerAt(view, at, Math.min(ticks.width, 8))), out);
    const day = Math.floor(ticks.ms / DAY_MS);
    let end = hasDate ? writeDate(day, out) : 0;
    if (!unit) return end;
    if (hasDate) out[end++] = LETTER_T;
    end = writeClock(ticks.ms - day * DAY_MS, ticks.nanos, unit, out, end);
    if (isUtc) out[end++] = LETTER_Z;
    return end;
  };
}

function writeUuid(view: DataView, at: number, out: Buffer): number {
  const hex = Buffer.from(view.buffer, view.byteOffset + at, 16).toString("hex");
  return writeAscii(hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"), out);
}

export function textWriterOf(type: DataType): TextWriter {
  const width = widthOf(type);
  switch (type.kind) {
    case "float":
      return (view, at, out) => writeFloat(shortFloatAt(view, at, width * 8), out);
    case "timestamp":
    case "time":
    case "date":
      return isoWriter(type);
    case "uuid":
      return writeUuid;
    default: {
      const [isSigned, scale] = [type.kind !== "int" || type.isSigned, type.kind === "decimal" ? type.scale : 0];
      return (view, at, out) => writeDecimal(integerAt(view, at, width, isSigned), scale, out);
    }
  }
}
