import { type Chunk, NO_ROW } from "../data/chunk.js";
import { fieldAt } from "../util/plain-data.js";
import type { Selector } from "../plan/nodes.js";

/** Reads a key or timestamp from a record. A function is never given a packed record. */
export type Reader = (value: unknown, row: number) => unknown;

export function readerOf(selector: Selector): Reader {
  if (typeof selector === "function") return (record) => selector(record);
  if (typeof selector !== "string") {
    const parts = selector.map(readerOf);
    return (value, row) => parts.map((read) => read(value, row));
  }
  return (value, row) => (row === NO_ROW ? fieldAt(value, selector) : (value as Chunk).field(row, selector));
}

export function namesFields(selector: Selector): selector is string | readonly string[] {
  return typeof selector !== "function";
}
