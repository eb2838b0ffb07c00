import { BadInput } from "../util/errors.js";

export const TIME_UNITS = ["s", "ms", "us", "ns"] as const;
export type TimeUnit = (typeof TIME_UNITS)[number];

/** How many places the decimal point moves to give milliseconds. */
const SHIFTS: Readonly<Record<TimeUnit, number>> = { s: 3, ms: 0, us: -3, ns: -6 };

// A number shows its unit if that puts it in these years. They are far less than a factor of 1,000 apart,
// and they leave out dates written as digits, such as 20210326 or 20210326120900.
const EARLIEST_MS = Date.UTC(1980, 0);
const LATEST_MS = Date.UTC(2200, 0);

export function showsUnit(ms: number): boolean {
  return ms >= EARLIEST_MS && ms < LATEST_MS;
}

const NUMBER = /^([+-]?)(\d+)(?:\.(\d*))?$/;

const SCIENTIFIC = /^(\d)(?:\.(\d+))?e(\+?)(\d\d?)$/i;
/** So many reach the second. */
const ENOUGH_DIGITS = 10;

/** A spreadsheet rounds a long number to a few digits and writes E+. Java writes E, and drops only zeros. */
function withoutExponent(text: string): string {
  const [, first, rest = "", plus, exponent] = SCIENTIFIC.exec(text) ?? [];
  if (!first || (plus && 1 + rest.length < ENOUGH_DIGITS)) return text;
  const places = Number(exponent);
  return `${first}${rest.slice(0, places).padEnd(places, "0")}.${rest.slice(places)}`;
}

/** Works on the digits, for nanoseconds don't fit a double and 0.001 has no exact one. Undefined if not a number. */
export function epochMs(text: string, unit: TimeUnit | undefined): number | undefined {
  const match = NUMBER.exec(withoutExponent(text));
  if (!match) return undefined;
  const [, sign, whole, fraction = ""] = match;
  const digits = whole + fraction.padEnd(3, "0");
  const inUnit = (candidate: TimeUnit): number => {
    const point = Math.max(0, whole.length + SHIFTS[candidate]);
    const ms = Number(digits.slice(0, point));
    return sign === "-" ? 0 - ms - Number(/[1-9]/.test(digits.slice(point))) : ms;
  };
  if (unit) {
    if (Math.abs(inUnit(unit)) > 8.64e15) throw new BadInput("The time is out of range. Check its unit.");
    return inUnit(unit);
  }
  for (const candidate of TIME_UNITS) {
    const ms = inUnit(candidate);
    if (showsUnit(ms)) return ms;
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
