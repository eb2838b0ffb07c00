import { quoted, UsageError } from "../util/errors.js";
import { type ExactTime, exactTime, exactTimeOfNanos, NANOS_PER_MS } from "./exact-time.js";

/** Milliseconds, or text such as "500ms", "-2s", "1h30m" or "7d". The bounds of a join also take "us" and "ns". */
export type Duration = number | string;

export const DAY_MS = 86_400_000;
const UNIT_NANOS: Readonly<Record<string, number>> = { ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 36e11, d: 864e11 };
const PART = /(\d+)(?:\.(\d+))?(ns|us|ms|s|m|h|d)/g;
const WHOLE = new RegExp(`^[+-]?(?:0|(?:${PART.source})+)$`);

// About 3,000 years: any valid timestamp plus a few of these is still an exact integer.
const LONGEST_MS = 1e14;

function durationOfText(text: string): ExactTime | undefined {
  if (!WHOLE.test(text)) return undefined;
  let nanos = 0n;
  for (const [, whole, fraction = "", unit] of text.matchAll(PART)) {
    const scaled = BigInt(whole + fraction) * BigInt(UNIT_NANOS[unit]);
    const scale = 10n ** BigInt(fraction.length);
    if (scaled % scale !== 0n) return undefined;
    nanos += scaled / scale;
  }
  return exactTimeOfNanos(text.startsWith("-") ? -nanos : nanos);
}

export function exactDuration(duration: Duration, owner: string): ExactTime {
  const exact =
    typeof duration === "number"
      ? exactTime(Math.trunc(duration), Math.round((duration % 1) * NANOS_PER_MS))
      : typeof duration === "string" && durationOfText(duration.trim());
  if (exact && Math.abs(exact.ms) <= LONGEST_MS) return exact;
  throw new UsageError(
    `${owner}: ${quoted(String(duration))} is not a duration. Give a number with a unit, such as 500ms, 5s, 1h30m or 7d.`,
  );
}

/** In milliseconds, with a fraction for what is finer. `owner` is what the error calls it, if it is no duration. */
export function parseDuration(duration: Duration, owner = "The duration"): number {
  const { ms, nanos } = exactDuration(duration, owner);
  return ms + nanos / NANOS_PER_MS;
}

export function durationMs(duration: Duration, owner: string): number {
  const { ms, nanos } = exactDuration(duration, owner);
  if (nanos === 0) return ms;
  throw new UsageError(
    `${owner} must be whole milliseconds, but is ${duration}. Only the bounds of an interval or as-of join can be finer.`,
  );
}

export function nonNegativeDuration(duration: Duration, owner: string): ExactTime {
  const exact = exactDuration(duration, owner);
  if (exact.ms < 0) throw new UsageError(`${owner} cannot be negative, but is ${duration}.`);
  return exact;
}

export function nonNegativeMs(duration: Duration, owner: string): number {
  nonNegativeDuration(duration, owner);
  return durationMs(duration, owner);
}

export function positiveMs(duration: Duration, owner: string): number {
  const ms = durationMs(duration, owner);
  if (ms <= 0) throw new UsageError(`${owner} must be longer than zero, but is ${duration}.`);
  return ms;
}
