import { types } from "node:util";
import { checkChoice, checkOptions } from "../util/arguments.js";
import { BadInput, UsageError } from "../util/errors.js";
import { epochTime, MAX_TIME_MS, showsUnit, TIME_UNITS, type TimeUnit, unitShownBy } from "./epoch.js";
import { type ExactTime, exactTimeOfNanos, fractionalMs } from "./exact-time.js";
import { localMsOf, nanosOf, type TimeFields, writtenOffsetMs } from "./fields.js";
import { fieldsOfKnownForm } from "./forms.js";
import { IsoReader, mayBeIso } from "./iso-reader.js";
import { compilePattern } from "./pattern.js";
import { type Zone, zoneNamed } from "./zone.js";

export interface TimeOptions {
  /** A Java pattern such as "dd/MM/yyyy HH:mm:ss". */
  readonly format?: string;
  /** The zone of times that name none: an IANA name or an offset. UTC by default, never the machine's zone. */
  readonly zone?: string;
  /** The unit of epoch numbers. With "auto" their size must show it, so a small number is bad data and not milliseconds. */
  readonly unit?: TimeUnit | "auto";
}

const OPTIONS: readonly (keyof TimeOptions)[] = ["format", "zone", "unit"];
const LONGEST_TIME = 100;
const ASK_FOR_FORMAT =
  "Give --time-format, or for one side --left-time-format or --right-time-format (in parseTime, the format option), such as";

const POINT = ".".charCodeAt(0);
// In whatever unit an epoch number of our time is, its first 13 digits are milliseconds and the next 6 nanoseconds.
const MS_DIGITS = 13;
const ALL_DIGITS = 19;
const POWERS_OF_TEN = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000];

/** The longest that `readCommonForms` reads. */
const scratch = new DataView(new ArrayBuffer(35));

/** Reads times under one set of options. Each read gives whole milliseconds and sets `nanos`. Its errors hold none of the text, so they may go to a log. */
export class TimeReader {
  /** Whether the last time that was written as a date named its zone. */
  lastHadZone: boolean | undefined;
  /** The nanoseconds by which the last time that was read lies after its whole millisecond. */
  nanos = 0;
  /**
   * Whether the first number above zero was too small to show a unit. The input then has milliseconds from before 1980,
   * as a test does. They stay milliseconds when they have the size of epoch seconds, as those of January 1970 do.
   */
  startsSmall: boolean | undefined;
  private readonly takesSmallNumbers: boolean;
  private largestSmall = 0;
  private readonly iso = new IsoReader();
  private readonly zone: Zone | undefined;
  private readonly unit: TimeUnit | undefined;
  private readonly pattern: ((text: string) => TimeFields | undefined) | undefined;

  constructor(options: TimeOptions) {
    const { format, zone } = checkOptions(options, OPTIONS, "parseTime()");
    const unit = options.unit === "auto" ? undefined : options.unit;
    this.takesSmallNumbers = options.unit === undefined && format === undefined;
    if (format !== undefined && unit !== undefined) {
      throw new UsageError("A time has a format or a unit, not both. Give the unit for epoch numbers alone.");
    }
    this.zone = zone === undefined ? undefined : zoneNamed(zone);
    this.unit = unit === undefined ? undefined : checkChoice(unit, TIME_UNITS, "The time unit");
    this.pattern = format === undefined ? undefined : compilePattern(format);
  }

  read(time: unknown): number {
    if (typeof time === "string") {
      const ms = this.readCommonText(time);
      return Number.isNaN(ms) ? this.readAnyForm(time.trim().replace(/[\u00a0\u202f]/g, " ")) : ms;
    }
    if (typeof time === "number" || typeof time === "bigint") return this.readAnyForm(String(time));
    if (types.isDate(time) && !Number.isNaN(time.getTime())) return this.readMs(time.getTime());
    const { epochNanoseconds } = (time ?? {}) as { epochNanoseconds?: unknown };
    if (typeof epochNanoseconds === "bigint") return this.keep(exactTimeOfNanos(epochNanoseconds));
    throw new BadInput(
      time === null || time === undefined ? "The timestamp is missing." : "The time is not text or a number.",
    );
  }

  /** Reads a field that is a number, given as that or as its digits. One whose size shows no unit is milliseconds. */
  readNumber(number: number | bigint | string): number {
    const value = Number(number);
    const unit = this.unit ?? this.unitOf(value);
    if (unit !== "ms" || this.pattern) return this.read(number);
    const exact = Number.isInteger(value) && typeof number !== "string" ? undefined : epochTime(String(number), unit);
    return exact ? this.keep(exact) : this.readMs(value);
  }

  /** The unit of a number that was given without one. */
  unitOf(number: number): TimeUnit | undefined {
    const unit = showsUnit(number) ? "ms" : unitShownBy(number);
    if (!this.takesSmallNumbers) return unit;
    if (this.startsSmall === undefined && number > 0) this.startsSmall = unit === undefined;
    if (unit !== undefined && !(unit === "s" && this.startsSmall)) return unit;
    // Milliseconds that count up from zero do not leap to the seconds of this century, so the small ones were strays.
    if (number > 1000 * this.largestSmall && number >= 1e9 && number < 2.2e9) {
      this.startsSmall = false;
      return "s";
    }
    if (number > this.largestSmall) this.largestSmall = number;
    return "ms";
  }

  /** Tells of a time, in milliseconds, that an earlier run has read. */
  noteEarlier(timeMs: number): void {
    if (!this.takesSmallNumbers || timeMs <= 0) return;
    this.startsSmall = this.startsSmall !== false && !showsUnit(timeMs);
    this.largestSmall = Math.max(this.largestSmall, timeMs);
  }

  /** Takes any fraction to the nearest microsecond, which is as much as a double holds of an epoch time. */
  readMs(time: number): number {
    if (!(Math.abs(time) <= MAX_TIME_MS)) throw new BadInput("The time is out of range. Check its unit.");
    const ms = Math.floor(time);
    const micros = ms === time ? 0 : Math.round((time - ms) * 1000) | 0;
    this.nanos = micros === 1000 ? 0 : micros * 1000;
    return micros === 1000 ? ms + 1 : ms;
  }

  /** Reads ISO 8601 with seconds, and epoch numbers of our time, with no regular expression. NaN for the rest. */
  readCommonForms(bytes: DataView, from: number, to: number): number {
    const { iso } = this;
    if (this.pattern) return NaN;
    if (!mayBeIso(bytes, from, to)) return this.readEpoch(bytes, from, to);
    if (!iso.read(bytes, from, to)) return NaN;
    this.lastHadZone = iso.hadOffset;
    this.nanos = iso.nanos;
    return iso.hadOffset || !this.zone ? iso.ms : this.instantOf(iso.ms, undefined);
  }

  private keep({ ms, nanos }: ExactTime): number {
    const checkedMs = this.readMs(ms);
    this.nanos = nanos;
    return checkedMs;
  }

  private readCommonText(text: string): number {
    const { length } = text;
    if (length > scratch.byteLength) return NaN;
    for (let at = 0; at < length; at++) scratch.setUint8(at, Math.min(text.charCodeAt(at), 255));
    return this.readCommonForms(scratch, 0, length);
  }

  private readEpoch(bytes: DataView, from: number, to: number): number {
    let wholeDigits = -1;
    let digits = 0;
    let ms = 0;
    let nanos = 0;
    for (let at = from; at < to; at++) {
      const digit = bytes.getUint8(at) - 48;
      if (digit < 0 || digit > 9) {
        if (digit !== POINT - 48 || wholeDigits >= 0) return NaN;
        wholeDigits = digits;
      } else if (++digits <= MS_DIGITS) ms = ms * 10 + digit;
      else nanos = nanos * 10 + digit;
    }
    if (wholeDigits < 0) wholeDigits = digits;
    if (wholeDigits < 10 || wholeDigits % 3 !== 1 || digits > ALL_DIGITS || this.startsSmall) return NaN;
    if (digits < MS_DIGITS) ms *= POWERS_OF_TEN[MS_DIGITS - digits];
    if (!showsUnit(ms) || (this.unit && this.unit !== TIME_UNITS[(wholeDigits - 10) / 3])) return NaN;
    this.startsSmall = false;
    this.nanos = nanos === 0 ? 0 : nanos * POWERS_OF_TEN[ALL_DIGITS - digits];
    return ms;
  }

  private readAnyForm(text: string): number {
    if (text === "") throw new BadInput("The time is missing.");
    if (text.length > LONGEST_TIME) throw new BadInput("The time is too long to be one.");
    const epoch = this.pattern ? undefined : epochTime(text, this.unit);
    if (epoch) return this.keep(epoch);
    const fields = (this.pattern ?? fieldsOfKnownForm)(text);
    if (fields) {
      this.nanos = nanosOf(fields);
      return this.instantOf(localMsOf(fields), fields.zone ? writtenOffsetMs(fields.zone) : undefined);
    }
    if (this.pattern) throw new BadInput("The time does not fit the given format.");
    if (/^\d\d?([-/.])\d\d?\1\d\d/.test(text)) {
      throw new BadInput(`The time could have its day or its month first. ${ASK_FOR_FORMAT} "dd/MM/yyyy HH:mm:ss".`);
    }
    if (/^\d(?:[.,]\d+)?e\+?\d+$/i.test(text)) {
      throw new BadInput(
        "The time is in scientific notation, and may have lost digits. Export it as text or a whole number.",
      );
    }
    throw new BadInput(`The time is in no known form. ${ASK_FOR_FORMAT} "yyyy-MM-dd HH:mm:ss".`);
  }

  /** The instant of a clock's reading, as if it were UTC, and the offset that was given with it. */
  instantOf(readingMs: number, offsetMs: number | undefined): number {
    this.lastHadZone = offsetMs !== undefined;
    if (offsetMs !== undefined) return readingMs - offsetMs;
    if (!this.zone) return readingMs;
    const instants = this.zone.instantsOf(readingMs);
    if (instants.length === 1) return instants[0];
    const fault = instants.length === 0 ? "skip" : "repeat";
    throw new BadInput(
      `The clocks of ${this.zone.name} ${fault} this time when they change. Write it with its offset.`,
    );
  }
}

export function checkTimeOptions(options: TimeOptions): void {
  readerFor(options);
}

const defaultReader = new TimeReader({});
const readers = new Map<string, TimeReader>();

/** Epoch milliseconds, with any microseconds as a fraction. Throws BadRecord for what is invalid or ambiguous. */
export function parseTime(time: string | number | bigint | Date | null | undefined, options?: TimeOptions): number {
  // As the callback of Array.map, this function gets an index for its options.
  const reader = typeof options !== "object" || options === null ? defaultReader : readerFor(options);
  return fractionalMs(reader.read(time), reader.nanos - (reader.nanos % 1000));
}

function readerFor(options: TimeOptions): TimeReader {
  // A misspelt option would find the reader that was made without it.
  for (const name in options) if (!OPTIONS.includes(name as never)) checkOptions(options, OPTIONS, "parseTime()");
  const key = `${options.format}|${options.zone}|${options.unit}`;
  let reader = readers.get(key);
  if (!reader) readers.set(key, (reader = new TimeReader(options)));
  return reader;
}
