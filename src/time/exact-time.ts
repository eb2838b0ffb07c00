// A double cannot hold epoch nanoseconds, and a bigint is allocated. So a time or a duration is two numbers: its whole
// milliseconds, rounded down, and the nanoseconds after those.

export const NANOS_PER_MS = 1_000_000;
export const LAST_NANO = NANOS_PER_MS - 1;

/** Both ends are inclusive. */
export interface TimeRange {
  readonly fromMs: number;
  readonly fromNanos: number;
  readonly toMs: number;
  readonly toNanos: number;
}
