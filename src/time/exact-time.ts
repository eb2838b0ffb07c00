// A double cannot hold epoch nanoseconds, and a bigint is allocated. So a time or a duration is two numbers: its whole
// milliseconds, rounded down, and the nanoseconds after those.

export const NANOS_PER_MS = 1_000_000;
export const LAST_NANO = NANOS_PER_MS - 1;

/** A time or a duration. */
export interface ExactTime {
  readonly ms: number;
  readonly nanos: number;
}

/** Both ends are inclusive. */
export interface TimeRange {
  readonly fromMs: number;
  readonly fromNanos: number;
  readonly toMs: number;
  readonly toNanos: number;
}

/** Carries nanoseconds that are negative or make up a millisecond. */
export function exactTime(ms: number, nanos: number): ExactTime {
  const carry = Math.floor(nanos / NANOS_PER_MS);
  return { ms: ms + carry + 0, nanos: nanos - carry * NANOS_PER_MS };
}

export function exactTimeOfNanos(nanos: bigint): ExactTime {
  return exactTime(Number(nanos / BigInt(NANOS_PER_MS)), Number(nanos % BigInt(NANOS_PER_MS)));
}

/** As one number, which at the size of an epoch time is right only to the microsecond. */
export function fractionalMs(ms: number, nanos: number): number {
  return ms + nanos / NANOS_PER_MS;
}
