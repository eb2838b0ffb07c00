import type { TimeColumn } from "../time/time-column.js";
import type { Chunk } from "./chunk.js";
import { fieldNamed } from "./schema.js";

/** Gives a chunk the times that were read with its rows. Call the result before their memory is used again. */
export function lendTimes(chunk: Chunk, field: string | undefined, times: TimeColumn | undefined): () => void {
  if (field === undefined || !times) return () => {};
  const vector = chunk.vector(fieldNamed(field));
  vector.times = times;
  return () => void (vector.times = undefined);
}
