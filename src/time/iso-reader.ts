// ISO 8601 with seconds, read four bytes at a time. A word is little-endian, so its first byte is its lowest.
import { localMs } from "./fields.js";

export const SHORTEST_ISO = "2021-03-26T12:09:00".length;
const LONGEST_FRACTION = 12;

const [DASH, POINT, PLUS, LETTER_T, LETTER_Z, SPACE] = Buffer.from("-.+TZ ");

/** Four characters that are each a given one, or any digit where the text has 0. */
class Shape {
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

const YEAR = new Shape("0000");
const MONTH = new Shape("-00-");
const DAY = new Shape("0-00");
const HOUR = new Shape("00:0");
const SECOND = new Shape("0:00");
const MILLISECOND = new Shape(".000");

const digit = (digits: number, place: number): number => (digits >> (8 * place)) & 15;
const twoDigits = (digits: number, place: number): number => digit(digits, place) * 10 + digit(digits, place + 1);

export class IsoReader {
  /** Whether the last time named its offset, and so was an instant and not a clock's reading. */
  hadOffset = false;
  /** The three words of the last date, which is usually the next one too. */
  private readonly dateWords = new Int32Array(3);
  private dateMs = NaN;

  /** Takes at least SHORTEST_ISO bytes. NaN if they have another form. */
  read(bytes: DataView, from: number, to: number): number {
    const divider = bytes.getUint8(from + 10);
    const early = HOUR.digitsAt(bytes, from + 11);
    const late = SECOND.digitsAt(bytes, from + 15);
    const hour = twoDigits(early, 0);
    const minute = digit(early, 3) * 10 + digit(late, 0);
    const second = twoDigits(late, 2);
    if ((divider !== LETTER_T && divider !== SPACE) || (early | late) < 0) return NaN;
    if (hour > 23 || minute > 59 || second > 59) return NaN;
    let ms = ((hour * 60 + minute) * 60 + second) * 1000;
    let at = from + 19;
    const thousandths = at + 4 <= to ? MILLISECOND.digitsAt(bytes, at) : -1;
    if (thousandths >= 0) {
      ms += digit(thousandths, 1) * 100 + twoDigits(thousandths, 2);
      at += 4;
      while (at < to && isDigit(bytes.getUint8(at))) at++;
      if (at > from + 20 + LONGEST_FRACTION) return NaN;
    } else if (at < to && bytes.getUint8(at) === POINT) {
      for (let worth = 100; ++at < to && isDigit(bytes.getUint8(at)); worth /= 10) {
        ms += (bytes.getUint8(at) - 48) * worth;
      }
      if (at === from + 20) return NaN;
    }
    this.hadOffset = at < to;
    const offsetMs = at === to || (at + 1 === to && bytes.getUint8(at) === LETTER_Z) ? 0 : offsetAt(bytes, at, to);
    return Number.isNaN(offsetMs) ? NaN : this.dateAt(bytes, from) + ms - offsetMs;
  }

  private dateAt(bytes: DataView, from: number): number {
    const { dateWords } = this;
    const first = bytes.getInt32(from, true);
    const second = bytes.getInt32(from + 4, true);
    const third = bytes.getInt32(from + 6, true);
    if (first !== dateWords[0] || second !== dateWords[1] || third !== dateWords[2]) {
      this.dateMs = newDateAt(bytes, from);
      dateWords[0] = first;
      dateWords[1] = second;
      dateWords[2] = third;
    }
    return this.dateMs;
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

/** For +hh:mm or -hh:mm. */
function offsetAt(bytes: DataView, at: number, to: number): number {
  const sign = bytes.getUint8(at);
  if (at + 6 !== to || (sign !== PLUS && sign !== DASH)) return NaN;
  const early = HOUR.digitsAt(bytes, at + 1);
  const late = SECOND.digitsAt(bytes, at + 2);
  const hours = twoDigits(early, 0);
  const minutes = twoDigits(late, 2);
  if ((early | late) < 0 || hours > 18 || minutes > 59) return NaN;
  return (hours * 60 + minutes) * (sign === PLUS ? 60_000 : -60_000);
}
