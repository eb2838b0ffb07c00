import { DAY_MS } from "./duration.js";

export const CALENDAR_UNITS = ["day", "week", "month", "quarter", "year"] as const;
export type CalendarUnit = (typeof CALENDAR_UNITS)[number];

const MONTHS: Partial<Record<CalendarUnit, number>> = { month: 1, quarter: 3, year: 12 };
const MEAN_MONTH_MS = (365.2425 / 12) * DAY_MS;
const FIRST_MONDAY_MS = 4 * DAY_MS;

/** Days from 1970-01-01 in the Gregorian calendar. `month` counts from 1, and may run past the year. */
export function epochDayOf(year: number, month: number, day: number): number {
  // Counts years from March, which puts the leap day last.
  const months = year * 12 + month - 3;
  const years = Math.floor(months / 12);
  const leapDays = Math.floor(years / 4) - Math.floor(years / 100) + Math.floor(years / 400);
  return years * 365 + leapDays + Math.floor(((months - years * 12) * 153 + 2) / 5) + day - 719_469;
}

/** The local midnight at which a unit starts. Units are numbered from the one that starts in January 1970. */
export function localStartOf(unit: CalendarUnit, number: number): number {
  const months = MONTHS[unit];
  if (months) return epochDayOf(1970, 1 + number * months, 1) * DAY_MS;
  return unit === "week" ? FIRST_MONDAY_MS + number * 7 * DAY_MS : number * DAY_MS;
}

export function meanLengthMs(unit: CalendarUnit): number {
  const months = MONTHS[unit];
  return months ? months * MEAN_MONTH_MS : (unit === "week" ? 7 : 1) * DAY_MS;
}
