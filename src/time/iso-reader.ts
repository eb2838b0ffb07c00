// ISO 8601 with seconds, read four bytes at a time. A word is little-endian, so its first byte is its lowest.
import { NANOS_PER_MS } from "./exact-time.js";
import { localMs } from "./fields.js";

const SHORTEST_ISO = "2021-03-26T12:09:00".length;
const LONGEST_FRACTION = 12;

const [DASH, POINT, PLUS, LETTER_T, LETTER_Z, SPACE] = Buffer.from("-.+TZ ");

/** Four characters that are each a given one, or any digit where the text has 0. */
class DigitPattern {
  private readonly word: number;
  /** Added to each byte's difference from the shape, it sets the high bit if that is too great. */
  private readonly headroom: number;

  constructor(text: string) {
    this.word = Buffer.from(text).readInt32LE();
    this.headroom = Buffer.from(Array.from(text, (character) => (character === "0" ? 118 : 127))).readInt32LE();
  }

  /** The value of each digit in its byte, or a negative number if the word has another shape. */
  digitsAt(bytes: DataView, at: number): number {
    const digits = bytes.getInt32(at, true) ^ this.word;
    return (((digits + this.headroom) | digits) & 0x80808080) === 0 ? digits : -1;
  }
}

const YEAR = new DigitPattern("0000");
const MONTH = new DigitPattern("-00-");
const DAY = new DigitPattern("0-00");
const HOUR = new DigitPattern("00:0");
const SIXTIETHS = new DigitPattern("0:00");
const MILLISECOND = new DigitPattern(".000");

const digit = (digits: number, place: number): number => (digits >> (8 * place)) & 15;
const twoDigits = (digits: number, place: number): number => digit(digits, place) * 10 + digit(digits, place + 1);

export function mayBeIso(bytes: DataView, from: number, to: number): boolean {
  return to - from >= SHORTEST_ISO && bytes.getUint8(from + 4) === DASH;
}

export class IsoReader {
  /** The last time that was read. It is a field, since a double that is returned would be allocated each time. */
  ms = NaN;
  nanos = 0;
  /** Whether it named its offset, and so was an instant and not a clock's reading. */
  hadOffset = false;
  // The last time up to its minute, which is usually the next one's too. Its text is kept as two doubles, which are
  // equal only if their bytes are. The first ends before the day, and the date's last word overlaps it.
  private yearAndMonth = NaN;
  private dayAndMinute = NaN;
  private dayWord = 0;
  private dateMs = NaN;
  private minuteMs = NaN;

  /** Takes bytes that pass `mayBeIso`. False if they have another form. */
  read(bytes: DataView, from: number, to: number): boolean {
    if (bytes.getFloat64(from, true) !== this.yearAndMonth || bytes.getFloat64(from + 8, true) !== this.dayAndMinute) {
      this.readMinute(bytes, from);
    }
    const digits = SIXTIETHS.digitsAt(bytes, from + 15);
    const second = twoDigits(digits, 2);
    if (digits < 0 || second > 59) return false;
    this.ms = this.minuteMs + second * 1000;
    this.nanos = 0;
    const thousandths =
      to === from + 24 && bytes.getUint8(from + 23) === LETTER_Z ? MILLISECOND.digitsAt(bytes, from + 19) : -1;
    if (thousandths < 0) this.readRest(bytes, from + 19, to);
    else {
      // The form that JavaScript writes.
      this.ms += digit(thousandths, 1) * 100 + twoDigits(thousandths, 2);
      this.hadOffset = true;
    }
    return !Number.isNaN(this.ms);
  }

  private readMinute(bytes: DataView, from: number): void {
    const yearAndMonth = bytes.getFloat64(from, true);
    const dayWord = bytes.getInt32(from + 6, true);
    if (yearAndMonth !== this.yearAndMonth || dayWord !== this.dayWord) this.dateMs = newDateAt(bytes, from);
    const divider = bytes.getUint8(from + 10);
    const early = HOUR.digitsAt(bytes, from + 11);
    const late = SIXTIETHS.digitsAt(bytes, from + 12);
    const hour = twoDigits(early, 0);
    const minute = twoDigits(late, 2);
    const isValid = (divider === LETTER_T || divider === SPACE) && (early | late) >= 0 && hour <= 23 && minute <= 59;
    this.minuteMs = isValid ? this.dateMs + (hour * 60 + minute) * 60_000 : NaN;
    this.yearAndMonth = yearAndMonth;
    this.dayAndMinute = bytes.getFloat64(from + 8, true);
    this.dayWord = dayWord;
  }

  /** Adds any fraction, and takes off any offset. */
  private readRest(bytes: DataView, start: number, to: number): void {
    let at = start;
    if (at < to && bytes.getUint8(at) === POINT) {
      let fraction = 0;
      for (let worth = 100_000_000; ++at < to && isDigit(bytes.getUint8(at)); worth = (worth / 10) | 0) {
        fraction += (bytes.getUint8(at) - 48) * worth;
      }
      this.ms += (fraction / NANOS_PER_MS) | 0;
      this.nanos = fraction % NANOS_PER_MS;
      if (at === start + 1 || at > start + 1 + LONGEST_FRACTION) this.ms = NaN;
    }
    this.hadOffset = at < to;
    if (at < to && !(at + 1 === to && bytes.getUint8(at) === LETTER_Z)) this.ms -= offsetAt(bytes, at, to);
  }
}

function isDigit(byte: number): boolean {
  return byte >= 48 && byte <= 57;
}

function newDateAt(bytes: DataView, from: number): number {
  const year = YEAR.digitsAt(bytes, from);
  const month = MONTH.digitsAt(bytes, from + 4);
  const day = DAY.digitsAt(bytes, from + 6);
  if ((year | month | day) < 0) return NaN;
  return localMs(twoDigits(year, 0) * 100 + twoDigits(year, 2), twoDigits(month, 1), twoDigits(day, 2), 0, 0, 0);
}

/** Reads +hh:mm or -hh:mm. */
function offsetAt(bytes: DataView, at: number, to: number): number {
  const sign = bytes.getUint8(at);
  if (at + 6 !== to || (sign !== PLUS && sign !== DASH)) return NaN;
  const early = HOUR.digitsAt(bytes, at + 1);
  const late = SIXTIETHS.digitsAt(bytes, at + 2);
  const hours = twoDigits(early, 0);
  const minutes = twoDigits(late, 2);
  if ((early | late) < 0 || hours > 18 || minutes > 59) return NaN;
  return (hours * 60 + minutes) * (sign === PLUS ? 60_000 : -60_000);
}
