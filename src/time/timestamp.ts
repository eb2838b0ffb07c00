import { TimeReader } from "./parse-time.js";

const reader = new TimeReader({});

/** The whole millisecond of a time that a job gave, as for a timer. Unlike in `parseTime`, a number is milliseconds. */
export function timestampMs(time: unknown): number {
  return typeof time === "number" || typeof time === "bigint" ? reader.readMs(Number(time)) : reader.read(time);
}
