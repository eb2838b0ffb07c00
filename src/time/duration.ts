import { quoted, UsageError } from "../util/errors.js";

/** Milliseconds, or text such as "500ms", "-2s", "1h30m" or "7d". */
export type Duration = number | string;

export const DAY_MS = 86_400_000;
const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS };
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g;
const WHOLE = new RegExp(`^[+-]?(?:0|(?:${PART.source})+)$`);

// About 3,000 years: any valid timestamp plus a few of these is still an exact integer.
const LONGEST_MS = 1e14;

function textToMs(text: string): number {
  if (!WHOLE.test(text)) return NaN;
  let total = 0;
  for (const [, amount, unit] of text.matchAll(PART)) total += Number(amount) * UNIT_MS[unit];
  // Removes the binary error of a fraction such as 1.1s, and keeps a true fraction of a millisecond.
  return Number(total.toFixed(4)) * (text.startsWith("-") ? -1 : 1);
}

export function durationMs(duration: Duration, owner: string): number {
  const ms = typeof duration === "string" ? textToMs(duration.trim()) : duration;
  if (!Number.isInteger(ms) || Math.abs(ms) > LONGEST_MS) {
    throw new UsageError(
      `${owner}: ${quoted(String(duration))} is not a duration. ` +
        "Give whole milliseconds with a unit, such as 500ms, 5s, 1h30m or 7d.",
    );
  }
  return ms + 0;
}

export function nonNegativeMs(duration: Duration, owner: string): number {
  const ms = durationMs(duration, owner);
  if (ms < 0) throw new UsageError(`${owner} cannot be negative, but is ${duration}.`);
  return ms;
}

export function positiveMs(duration: Duration, owner: string): number {
  const ms = durationMs(duration, owner);
  if (ms <= 0) throw new UsageError(`${owner} must be longer than zero, but is ${duration}.`);
  return ms;
}
