import { checkChoice, checkOptions } from "../util/arguments.js";
import { type Duration, durationMs, positiveMs } from "../time/duration.js";
import { CALENDAR_UNITS, type CalendarUnit } from "../time/calendar.js";
import { zoneNamed } from "../time/zone.js";

export type WindowTime = "event" | "processing";

export type WindowSpec = Readonly<
  | { kind: "sliding"; time: WindowTime; sizeMs: number; slideMs: number; offsetMs: number }
  | { kind: "calendar"; time: WindowTime; unit: CalendarUnit; zone: string }
  | { kind: "session"; time: WindowTime; gapMs: number }
>;

export interface WindowOptions {
  /** "processing" places records by the clock at their arrival. The default is "event". */
  readonly time?: WindowTime;
}

export interface AlignedWindowOptions extends WindowOptions {
  /** Shifts the windows, which otherwise are aligned to the epoch. */
  readonly offset?: Duration;
}

export interface CalendarWindowOptions extends WindowOptions {
  /** An IANA name such as "Asia/Shanghai". The default is UTC. */
  readonly zone?: string;
}

function timeOf(options: WindowOptions): WindowTime {
  return checkChoice(options.time ?? "event", ["event", "processing"], "A window's time");
}

function aligned(owner: string, sizeMs: number, slideMs: number, options: AlignedWindowOptions): WindowSpec {
  checkOptions(options, ["offset", "time"], owner);
  const offsetMs = durationMs(options.offset ?? 0, "The window offset") % slideMs;
  return { kind: "sliding", time: timeOf(options), sizeMs, slideMs, offsetMs };
}

/** Windows of one size that follow each other without overlap. */
export function tumbling(size: Duration, options: AlignedWindowOptions = {}): WindowSpec {
  const sizeMs = positiveMs(size, "The window size");
  return aligned("tumbling()", sizeMs, sizeMs, options);
}

/** Windows of one size, of which a new one starts every `slide`. */
export function sliding(size: Duration, slide: Duration, options: AlignedWindowOptions = {}): WindowSpec {
  return aligned("sliding()", positiveMs(size, "The window size"), positiveMs(slide, "The window slide"), options);
}

/** For each key, a window that lasts until no record has come for `gap`. */
export function session(gap: Duration, options: WindowOptions = {}): WindowSpec {
  checkOptions(options, ["time"], "session()");
  return { kind: "session", time: timeOf(options), gapMs: positiveMs(gap, "The session gap") };
}

/** Days, weeks from Monday, months, quarters or years that start at local midnight in a time zone. */
export function calendar(unit: CalendarUnit, options: CalendarWindowOptions = {}): WindowSpec {
  checkOptions(options, ["zone", "time"], "calendar()");
  const zone = zoneNamed(options.zone ?? "UTC").name;
  return { kind: "calendar", time: timeOf(options), unit: checkChoice(unit, CALENDAR_UNITS, "A calendar unit"), zone };
}
