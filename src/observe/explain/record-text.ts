import { toJsonOrDescription } from "../../util/json.js";

const LONGEST = 2000;

/** The record as JSON, cut short if it is long. */
export function recordText(record: unknown): string {
  const text = toJsonOrDescription(record);
  // The copy lets the long text be collected.
  return text.length > LONGEST ? `${Buffer.from(text.slice(0, LONGEST)).toString()}…` : text;
}
