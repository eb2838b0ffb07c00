import { keepLoads } from "../data/prefetch.js";
import type { Result } from "./join-kinds.js";

/** Brings the bytes of one side's rows into the cache, many at once. Copying them would wait for each in turn. */
export function prefetchRows(results: readonly Result[], side: "left" | "right"): void {
  // They are then most likely all from that chunk, and near each other.
  if (results[0]?.[side]?.chunk === (results.at(-1)?.[side]?.chunk ?? null)) return;
  const isLeft = side === "left";
  let sum = 0;
  for (let at = 0; at < results.length; at++) {
    const row = isLeft ? results[at].left : results[at].right;
    if (row) sum ^= row.chunk.touch(row.number);
  }
  keepLoads(sum);
}
