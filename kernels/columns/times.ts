// Timestamps, dates and times of day: as milliseconds and nanoseconds, and as ISO 8601.
import * as layout from "../../src/kernels/column-layout";
import { LOCAL_TIME, UNREAD_TIME, ZONED_TIME } from "../../src/kernels/text-layout";
import { MINUS, PLUS, POINT, ZERO } from "../text/ascii";
import { formOf, kindOf, scaleOf, valueAt, widthOf } from "./column";
import { EIGHT_ZEROS, eightDigits, writePadded, writeScaled } from "./digits";

const DAY_MS: i64 = 86_400_000;
/** The range of Date. Some writers put their "infinity" beyond it. */
const LAST_MS: i64 = 8_640_000_000_000_000;
const JULIAN_DAY_OF_1970 = 2_440_588;
const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
// oxlint-disable-next-line no-loss-of-precision -- AssemblyScript keeps all 64 bits.
const CLOCK_TEXT: u64 = 0x30303a30303a3030;

/** What the last call of `msAt` left over. */
let nanos = 0;

// A file has few dates, so the text of the last is kept.
const DATE_TEXT = memory.data(32, 16);
let dateDay = i32.MIN_VALUE;
let dateLength: usize = 0;

function floorDivide(value: i64, by: i64): i64 {
  return value < 0 ? (value + 1) / by - 1 : value / by;
}

/** Whole milliseconds. The result is beyond LAST_MS wherever the value is. */
function msAt(form: i32, at: usize): i64 {
  const width = widthOf(form);
  const scale = scaleOf(form);
  const ticks = width === 4 ? <i64>load<i32>(at) : load<i64>(at);
  nanos = 0;
  if (scale === 3) return ticks;
  if (scale === 0) return min(max(ticks, -LAST_MS), LAST_MS) * (kindOf(form) === layout.DATE ? DAY_MS : 1000);
  const ms = scale === 6 ? floorDivide(ticks, 1000) : floorDivide(ticks, 1_000_000);
  nanos = <i32>(scale === 6 ? (ticks - ms * 1000) * 1000 : ticks - ms * 1_000_000);
  return width === 12 ? ms + (<i64>load<i32>(at, 8) - JULIAN_DAY_OF_1970) * DAY_MS : ms;
}

function isInRange(ms: i64): bool {
  return ms >= -LAST_MS && ms <= LAST_MS;
}

/** Fills a TimeColumn, as `parseTimes` of the text kernel does, and returns the same. */
export function readTimes(column: usize, rows: i32, msOut: usize, nanosOut: usize, formsOut: usize): i32 {
  const form = formOf(column);
  const goodForm = form & layout.IS_UTC ? ZONED_TIME : LOCAL_TIME;
  let forms = 0;
  let anyNanos = 0;
  for (let row = 0; row < rows; row++) {
    const at = valueAt(column, row);
    const ms = msAt(form, at);
    const timeForm = at !== 0 && isInRange(ms) ? goodForm : UNREAD_TIME;
    store<f64>(msOut + 8 * row, <f64>ms);
    store<i32>(nanosOut + 4 * row, nanos);
    store<u8>(formsOut + row, timeForm);
    forms |= timeForm;
    anyNanos |= nanos;
  }
  return anyNanos === 0 ? forms : -forms;
}

/** Hinnant's `civil_from_days`. A year beyond four digits has a sign and six, as in Date's own text. */
function rememberDate(day: i32): void {
  const era = <i32>floorDivide(day + 719_468, 146_097);
  const dayOfEra = day + 719_468 - era * 146_097;
  const yearOfEra = (dayOfEra - dayOfEra / 1460 + dayOfEra / 36_524 - dayOfEra / 146_096) / 365;
  const dayOfYear = dayOfEra - (365 * yearOfEra + yearOfEra / 4 - yearOfEra / 100);
  const fromMarch = (5 * dayOfYear + 2) / 153;
  const year = yearOfEra + era * 400 + <i32>(fromMarch >= 10);
  store<u8>(DATE_TEXT, year < 0 ? MINUS : PLUS);
  const end = <u32>year <= 9999 ? writePadded(year, 4, DATE_TEXT) : writePadded(abs(year), 6, DATE_TEXT + 1);
  store<u8>(end, MINUS);
  store<u8>(writePadded(fromMarch + (fromMarch < 10 ? 3 : -9), 2, end + 1), MINUS);
  dateLength = writePadded(dayOfYear - (153 * fromMarch + 2) / 5 + 1, 2, end + 4) - DATE_TEXT;
  dateDay = day;
}

function writeClock(msOfDay: u32, scale: i32, out: usize): usize {
  const seconds = msOfDay / 1000;
  const minutes = seconds / 60;
  const hours = minutes / 60;
  const parts = (<u64>hours) | ((<u64>(minutes - 60 * hours)) << 24) | ((<u64>(seconds - 60 * minutes)) << 48);
  const tens = ((parts * 103) >> 10) & 0x000f00000f00000f;
  store<u64>(out, CLOCK_TEXT | tens | ((parts - 10 * tens) << 8));
  const fraction = (msOfDay - 1000 * seconds) * 1_000_000 + <u32>nanos;
  if (fraction === 0) return out + 8;
  store<u8>(out, POINT, 8);
  store<u64>(out, eightDigits(fraction / 10) | EIGHT_ZEROS, 9);
  store<u8>(out, ZERO + (fraction % 10), 17);
  return out + 9 + scale;
}

/** ISO 8601, or the stored number where that is beyond the range of Date. */
export function writeTime(form: i32, at: usize, out: usize): usize {
  const ms = msAt(form, at);
  if (!isInRange(ms)) return writeScaled(at, min(widthOf(form), 8), 0, out);
  const day = floorDivide(ms, DAY_MS);
  if (kindOf(form) !== layout.TIME) {
    if (<i32>day !== dateDay) rememberDate(<i32>day);
    v128.store(out, v128.load(DATE_TEXT));
    out += dateLength;
    if (kindOf(form) === layout.DATE) return out;
    store<u8>(out++, LETTER_T);
  }
  out = writeClock(<u32>(ms - day * DAY_MS), scaleOf(form), out);
  store<u8>(out, LETTER_Z);
  return out + <usize>((form & layout.IS_UTC) !== 0);
}
