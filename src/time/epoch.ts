import { EARLIEST_EPOCH_MS, LATEST_EPOCH_MS } from "../kernels/text-layout.js";
import { BadInput } from "../util/errors.js";
import { type ExactTime, exactTimeOfNanos } from "./exact-time.js";

export const TIME_UNITS = ["s", "ms", "us", "ns"] as const;
export type TimeUnit = (typeof TIME_UNITS)[number];

/** How many places the decimal point moves to give nanoseconds. */
const SHIFTS: Readonly<Record<TimeUnit, number>> = { s: 9, ms: 6, us: 3, ns: 0 };
const MS_PER_UNIT = TIME_UNITS.map((unit) => 10 ** (SHIFTS[unit] - SHIFTS.ms));

/** The range of Date, on either side of 1970. */
export const MAX_TIME_MS = 8.64e15;

export function showsUnit(ms: number): boolean {
  return ms >= EARLIEST_EPOCH_MS && ms < LATEST_EPOCH_MS;
}

/** The unit that the size of an epoch number shows, if any. */
export function unitShownBy(number: number): TimeUnit | undefined {
  for (let at = 0; at < TIME_UNITS.length; at++) if (showsUnit(number * MS_PER_UNIT[at])) return TIME_UNITS[at];
  return undefined;
}

const NUMBER = /^([+-]?)(\d+)(?:\.(\d*))?$/;

const SCIENTIFIC = /^(\d)(?:\.(\d+))?e(\+?)(\d\d?)$/i;
/** An epoch number with this many digits still tells the second. */
const ENOUGH_DIGITS = 10;

/** A spreadsheet rounds a long number to a few digits and writes E+. Java writes E, and drops only zeros. */
function withoutExponent(text: string): string {
  const [, first, rest = "", plus, exponent] = SCIENTIFIC.exec(text) ?? [];
  if (!first || (plus && 1 + rest.length < ENOUGH_DIGITS)) return text;
  const places = Number(exponent);
  return `${first}${rest.slice(0, places).padEnd(places, "0")}.${rest.slice(places)}`;
}

/** Works on the digits, for nanoseconds don't fit a double and 0.001 has no exact one. Undefined if not a number. */
export function epochTime(text: string, givenUnit: TimeUnit | undefined): ExactTime | undefined {
  const match = NUMBER.exec(withoutExponent(text));
  if (!match) return undefined;
  const [, sign, whole, fraction = ""] = match;
  const unit = givenUnit ?? unitShownBy(Number(text));
  // A double is exact for such a number, and several times as fast as a bigint.
  if ((unit === "s" || unit === "ms") && fraction === "" && whole.length <= 12)
    return { ms: Number(sign + whole) * (unit === "s" ? 1000 : 1) + 0, nanos: 0 };
  if (unit) {
    const nanos = BigInt(sign + whole + fraction.slice(0, SHIFTS[unit]).padEnd(SHIFTS[unit], "0"));
    const time = exactTimeOfNanos(nanos);
    if (Math.abs(time.ms) > MAX_TIME_MS) throw new BadInput("The time is out of range. Check its unit.");
    return time;
  }
  if (Number(text) > 20_000 && Number(text) < 80_000) {
    throw new BadInput(
      "The time may be a spreadsheet's count of days. Format its column as yyyy-mm-dd hh:mm:ss there, and save it " +
        "again. If it is an epoch number, give --time-unit (in parseTime, the unit option).",
    );
  }
  throw new BadInput(
    "The time is a number whose size does not show its unit. Give --time-unit s, ms, us or ns, or for a date " +
      "written as digits --time-format (in parseTime, the unit and format options).",
  );
}
