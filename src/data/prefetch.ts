import { type Chunk, NO_ROW } from "./chunk.js";

const seen = new Float64Array(1);

/** Takes a sum of what a loop has loaded, or the compiler would drop the loop as having no effect. */
export function keepLoads(sum: number): void {
  seen[0] = sum;
}

/** Replaces each index by the source's number there. Unrolled, it has twice as many cache misses under way at once. */
export function gather(source: Int32Array, indexes: Int32Array, length: number): void {
  let at = 0;
  for (; at + 4 <= length; at += 4) {
    const a = source[indexes[at]];
    const b = source[indexes[at + 1]];
    const c = source[indexes[at + 2]];
    const d = source[indexes[at + 3]];
    indexes[at] = a;
    indexes[at + 1] = b;
    indexes[at + 2] = c;
    indexes[at + 3] = d;
  }
  for (; at < length; at++) indexes[at] = source[indexes[at]];
}

/**
 * Brings the values into the cache. Asking for a type reads the value's first word, and in a loop this short the
 * processor waits for many such misses at once. A loop that does real work would wait for each in turn.
 */
export function prefetch(values: readonly unknown[]): void {
  let strings = 0;
  for (let index = 0; index < values.length; index++) if (typeof values[index] === "string") strings++;
  keepLoads(strings);
}

/** The same for keys. A string's characters may lie in the line after its first word. */
export function prefetchKeys(keys: readonly unknown[]): void {
  let sum = 0;
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index];
    if (typeof key === "string" && key.length > 0) sum ^= key.charCodeAt(0);
  }
  keepLoads(sum);
}

/** The same for rows that are bytes, which a sort gives from all over its memory. */
export function prefetchRows(values: readonly unknown[], rows: Int16Array): void {
  let sum = 0;
  for (let index = 0; index < values.length; index++) {
    if (rows[index] !== NO_ROW) sum += (values[index] as Chunk).touch(rows[index]);
  }
  keepLoads(sum);
}
