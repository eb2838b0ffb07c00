import { keepLoads } from "../core/prefetch.js";
import type { Result } from "./join-kinds.js";

const CACHE_LINE = 64;

/** Brings the bytes of one side's rows into the cache, many at once. Copying them would wait for each in turn. */
export function prefetchRows(results: readonly Result[], side: "left" | "right"): void {
  let sum = 0;
  for (let at = 0; at < results.length; at++) {
    const row = side === "left" ? results[at].left : results[at].right;
    if (!row) continue;
    const { table, number } = row;
    const start = table.start(number);
    const end = table.end(number);
    sum += table.bytes[start] + table.bytes[Math.min(start + CACHE_LINE, end)] + table.bytes[end];
  }
  keepLoads(sum);
}
