import { DAY_MS } from "./duration.js";
import { MAX_TIME_MS } from "./epoch.js";

const digitsUpTo = (count: number, width: number): string[] =>
  Array.from({ length: count }, (_, number) => String(number).padStart(width, "0"));
let digits: { two: string[]; three: string[] } | undefined;
// Date takes a microsecond for each time, so it is asked only for the day.
let lastDay = NaN;
let lastDate = "";

/** ISO 8601 in UTC. A window's bound may lie beyond the range of Date, and is then given as its number. */
export function isoTime(epochMs: number): string {
  if (!Number.isInteger(epochMs) || Math.abs(epochMs) > MAX_TIME_MS)
    return new Date(epochMs).toJSON() ?? String(epochMs);
  const { two, three } = (digits ??= { two: digitsUpTo(60, 2), three: digitsUpTo(1000, 3) });
  const day = Math.floor(epochMs / DAY_MS);
  if (day !== lastDay) lastDate = new Date((lastDay = day) * DAY_MS).toISOString().slice(0, -"00:00:00.000Z".length);
  const ms = epochMs - day * DAY_MS;
  return `${lastDate}${two[(ms / 3_600_000) | 0]}:${two[((ms / 60_000) | 0) % 60]}:${two[((ms / 1000) | 0) % 60]}.${three[ms % 1000]}Z`;
}
