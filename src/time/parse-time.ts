import { types } from "node:util";
import { checkChoice, checkOptions } from "../util/arguments.js";
import { BadInput, UsageError } from "../util/errors.js";
import { epochMs, showsUnit, TIME_UNITS, type TimeUnit } from "./epoch.js";
import { localMsOf, type TimeFields, writtenOffsetMs } from "./fields.js";
import { fieldsOfKnownForm } from "./forms.js";
import { IsoReader, SHORTEST_ISO } from "./iso-reader.js";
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

/** The longest that `readCommonForms` reads. */
const scratch = new DataView(new ArrayBuffer(35));

/** Reads times under one set of options. Its errors hold none of the text, so they may go to a log. */
export class TimeReader {
  /** Whether the last time that was written as a date named its zone. */
  lastHadZone: boolean | undefined;
  /** The nanoseconds by which the last time that was read lies after its whole millisecond. */
  nanos = 0;
  private readonly takesSmallNumbers: boolean;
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
    if (types.isDate(time) && !Number.isNaN(time.getTime())) return time.getTime();
    throw new BadInput(
      time === null || time === undefined ? "The timestamp is missing." : "The time is not text or a number.",
    );
  }

  /** For a field that is a number, given as that or as its digits. One whose size shows no unit is milliseconds. */
  readNumber(number: number | bigint | string): number {
    const value = Number(number);
    const isSmall = this.takesSmallNumbers && ![1e3, 1e-3, 1e-6].some((factor) => showsUnit(value * factor));
    if (!isSmall) return this.read(number);
    if (Math.abs(value) <= 8.64e15) return Math.floor(value);
    throw new BadInput("The time is out of range. Check its unit.");
  }

  /** Reads ISO 8601 with seconds, and epoch seconds or milliseconds, with no regular expression. NaN for the rest. */
  readCommonForms(bytes: DataView, from: number, to: number): number {
    const { iso } = this;
    if (this.pattern) return NaN;
    if (to - from < SHORTEST_ISO) return this.readEpoch(bytes, from, to);
    if (!iso.read(bytes, from, to)) return NaN;
    this.lastHadZone = iso.hadOffset;
    return iso.hadOffset || !this.zone ? iso.ms : this.instantOf(iso.ms, undefined);
  }

  private readCommonText(text: string): number {
    const { length } = text;
    if (length > scratch.byteLength) return NaN;
    for (let at = 0; at < length; at++) scratch.setUint8(at, Math.min(text.charCodeAt(at), 255));
    return this.readCommonForms(scratch, 0, length);
  }

  private readEpoch(bytes: DataView, from: number, to: number): number {
    const unit = to - from === 10 ? "s" : "ms";
    if ((to - from !== 10 && to - from !== 13) || (this.unit ?? unit) !== unit) return NaN;
    let number = 0;
    for (let at = from; at < to; at++) {
      const digit = bytes.getUint8(at) - 48;
      number = digit >= 0 && digit <= 9 ? number * 10 + digit : NaN;
    }
    const ms = unit === "s" ? number * 1000 : number;
    return showsUnit(ms) ? ms : NaN;
  }

  private readAnyForm(text: string): number {
    if (text === "") throw new BadInput("The time is missing.");
    if (text.length > LONGEST_TIME) throw new BadInput("The time is too long to be one.");
    const ms = this.pattern ? undefined : epochMs(text, this.unit);
    if (ms !== undefined) return ms;
    const fields = (this.pattern ?? fieldsOfKnownForm)(text);
    if (fields) return this.instantOf(localMsOf(fields), fields.zone ? writtenOffsetMs(fields.zone) : undefined);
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

  /** For a clock's reading, as if it were UTC, and the offset that was given with it. */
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

/** Epoch milliseconds, with any finer part dropped. Throws BadRecord for what is invalid or ambiguous. */
export function parseTime(time: string | number | bigint | Date | null | undefined, options?: TimeOptions): number {
  // As the callback of Array.map, it gets an index here.
  if (typeof options !== "object" || options === null) return defaultReader.read(time);
  return readerFor(options).read(time);
}

function readerFor(options: TimeOptions): TimeReader {
  // A misspelt option would find the reader that was made without it.
  for (const name in options) if (!OPTIONS.includes(name as never)) checkOptions(options, OPTIONS, "parseTime()");
  const key = `${options.format}|${options.zone}|${options.unit}`;
  let reader = readers.get(key);
  if (!reader) readers.set(key, (reader = new TimeReader(options)));
  return reader;
}
