// Reads ISO 8601 with seconds, and epoch numbers whose size shows their unit. All else, faults too, is left unread.
import * as layout from "../../src/kernels/text-layout";
import { byteAt, COLON, isDigit, MINUS, PLUS, POINT, SPACE, ZERO } from "./ascii";

const LETTER_T = 84;
const LETTER_Z = 90;
/** The length of 2021-03-26T12:09:00. */
const SHORTEST_ISO: usize = 19;
const LONGEST_FRACTION: usize = 12;
const NANOS_PER_MS: u32 = 1_000_000;
/** 2021-03-26T12:09 has digits at these places. */
const MINUTE_DIGITS = 0b1101101101101111;
const POWERS_OF_TEN = memory.data<u32>([
  1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000,
]);
const DAYS_IN_MONTH = memory.data<u8>([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]);

// The time that was read last.
let ms: i64 = 0;
let nanos: u32 = 0;
// Its text up to the minute is usually the next one's too.
const lastMinute = memory.data(16, 16);
let minuteMs: i64 = 0;

function powerOfTen(exponent: usize): u32 {
  return load<u32>(POWERS_OF_TEN + 4 * exponent);
}

/** A bit for each of 16 bytes that is a digit. */
function digitsAt(at: usize): i32 {
  return i8x16.bitmask(i8x16.le_u(i8x16.sub(v128.load(at), i8x16.splat(<i8>ZERO)), i8x16.splat(9)));
}

function twoDigits(at: usize): i32 {
  return byteAt(at) * 10 + byteAt(at + 1) - 11 * ZERO;
}

function readMinute(at: usize): bool {
  const divider = byteAt(at + 10);
  if (digitsAt(at) !== MINUTE_DIGITS || byteAt(at + 7) !== MINUS || byteAt(at + 13) !== COLON) return false;
  const year = twoDigits(at) * 100 + twoDigits(at + 2);
  const month = twoDigits(at + 5);
  const day = twoDigits(at + 8);
  const hour = twoDigits(at + 11);
  const minute = twoDigits(at + 14);
  if ((divider !== LETTER_T && divider !== SPACE) || month > 12 || day < 1 || hour > 23 || minute > 59) return false;
  const hasLeapDay = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  if (day > byteAt(DAYS_IN_MONTH + month) + <i32>hasLeapDay) return false;
  // Years are counted from March, so that the leap day comes last, and from one cycle of 400 before the year 0.
  const years = year + 400 - <i32>(month < 3);
  const daysBeforeYear = years * 365 + years / 4 - years / 100 + years / 400;
  const epochDay = daysBeforeYear + (153 * ((month + 9) % 12) + 2) / 5 + day - 865_566;
  minuteMs = ((<i64>epochDay * 24 + hour) * 60 + minute) * 60_000;
  v128.store(lastMinute, v128.load(at));
  return true;
}

/** Takes off +hh, +hhmm or +hh:mm, with either sign. */
function readOffset(at: usize, to: usize): i32 {
  const length = to - at;
  const digits = digitsAt(at) & ((1 << (<i32>min<usize>(length, 8))) - 1);
  const hasMinutes =
    (length === 6 && digits === 0b110110 && byteAt(at + 3) === COLON) || (length === 5 && digits === 0b11110);
  if ((!hasMinutes && (length !== 3 || digits !== 0b110)) || (byteAt(at) !== PLUS && byteAt(at) !== MINUS))
    return layout.UNREAD_TIME;
  const hours = twoDigits(at + 1);
  const minutes = hasMinutes ? twoDigits(to - 2) : 0;
  ms -= (hours * 60 + minutes) * (byteAt(at) === PLUS ? 60_000 : -60_000);
  return hours > 18 || minutes > 59 ? layout.UNREAD_TIME : layout.ZONED_TIME;
}

function readIso(from: usize, to: usize): i32 {
  if (v128.any_true(v128.xor(v128.load(from), v128.load(lastMinute))) && !readMinute(from)) return layout.UNREAD_TIME;
  const digits = digitsAt(from + 17);
  const second = twoDigits(from + 17);
  if (byteAt(from + 16) !== COLON || (digits & 3) !== 3 || second > 59) return layout.UNREAD_TIME;
  let at = from + SHORTEST_ISO;
  let fraction: u32 = 0;
  if (at < to && byteAt(at) === POINT) {
    const length = min<usize>(ctz(~(digits >> 3)), to - ++at);
    if (length === 0 || length > LONGEST_FRACTION) return layout.UNREAD_TIME;
    const counted = min<usize>(length, 9);
    for (let digit: usize = 0; digit < counted; digit++) fraction = fraction * 10 + byteAt(at + digit) - ZERO;
    fraction *= powerOfTen(9 - counted);
    at += length;
  }
  ms = minuteMs + second * 1000 + fraction / NANOS_PER_MS;
  nanos = fraction % NANOS_PER_MS;
  if (at === to) return layout.LOCAL_TIME;
  return at + 1 === to && byteAt(at) === LETTER_Z ? layout.ZONED_TIME : readOffset(at, to);
}

/** In whatever unit an epoch number of our time is, its first 13 digits are milliseconds and the next 6 nanoseconds. */
function readEpoch(from: usize, to: usize): i32 {
  let wholeDigits = -1;
  let digits = 0;
  let first: i64 = 0;
  let rest: u32 = 0;
  for (let at = from; at < to && digits <= 19; at++) {
    const byte = byteAt(at);
    if (!isDigit(byte)) {
      if (byte !== POINT || wholeDigits >= 0) return layout.UNREAD_TIME;
      wholeDigits = digits;
    } else if (++digits <= 13) first = first * 10 + byte - ZERO;
    else rest = rest * 10 + byte - ZERO;
  }
  if (wholeDigits < 0) wholeDigits = digits;
  if (wholeDigits < 10 || wholeDigits % 3 !== 1 || digits > 19) return layout.UNREAD_TIME;
  ms = digits < 13 ? first * powerOfTen(13 - digits) : first;
  nanos = rest * powerOfTen(19 - digits);
  if (ms < layout.EARLIEST_EPOCH_MS || ms >= layout.LATEST_EPOCH_MS) return layout.UNREAD_TIME;
  return layout.EPOCH_SECONDS << ((wholeDigits - 10) / 3);
}

/** Writes the time's whole milliseconds and the nanoseconds after them, and returns its form. */
export function parseTime(at: usize, length: usize, msAt: usize, nanosAt: usize): i32 {
  const mayBeIso = length >= SHORTEST_ISO && byteAt(at + 4) === MINUS;
  const form = mayBeIso ? readIso(at, at + length) : readEpoch(at, at + length);
  store<f64>(msAt, <f64>ms);
  store<u32>(nanosAt, form === layout.UNREAD_TIME ? 0 : nanos);
  return form;
}

/** Reads a list of addresses and lengths into three columns. Returns all the forms, negated if any time has nanoseconds. */
export function parseTimes(spans: usize, rows: i32, msAt: usize, nanosAt: usize, formsAt: usize): i32 {
  let forms = 0;
  let anyNanos = 0;
  for (let row = 0; row < rows; row++, spans += 8) {
    const form = parseTime(load<u32>(spans), load<u32>(spans, 4), msAt + 8 * row, nanosAt + 4 * row);
    store<u8>(formsAt + row, form);
    forms |= form;
    anyNanos |= load<i32>(nanosAt + 4 * row);
  }
  return anyNanos === 0 ? forms : -forms;
}
