import { BATCH_SIZE } from "./batch.js";
import { type Pack, UNPACKED } from "./pack.js";

const seen = new Float64Array(1);
const places = new Int32Array(BATCH_SIZE);

/** Takes a sum of what a loop has loaded, or the compiler would drop the loop as having no effect. */
export function keepLoads(sum: number): void {
  seen[0] = sum;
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

/** The same for rows that are bytes, which a sort gives from all over its memory. */
export function prefetchPacked(values: readonly unknown[], rows: Int16Array): void {
  const buffers = new Array<Uint8Array>(values.length);
  let count = 0;
  for (let index = 0; index < values.length; index++) {
    const pack = values[index] as Pack;
    if (rows[index] === UNPACKED || !pack.placeOf) continue;
    buffers[count] = pack.bytes!;
    places[count++] = pack.placeOf(rows[index]);
  }
  let sum = 0;
  for (let at = 0; at < count; at++) sum += buffers[at][places[at]];
  keepLoads(sum);
}
