import { types } from "node:util";
import { BadInput } from "../util/errors.js";
import { parseTime } from "./parse-time.js";

const LATEST_MS = 8.64e15;

/** Reads what a job gave as a timestamp. Unlike in `parseTime`, a number is always epoch milliseconds. */
export function timestampMs(time: unknown): number {
  if (typeof time === "number" && Math.abs(time) <= LATEST_MS) return Math.floor(time);
  if (typeof time === "string") return parseTime(time);
  if (typeof time === "bigint") return timestampMs(Number(time));
  if (types.isDate(time)) return timestampMs(time.getTime());
  if (time === null || time === undefined) throw new BadInput("The timestamp is missing.");
  throw new BadInput("The timestamp is not valid. It must be epoch milliseconds, a Date, or text for parseTime().");
}
