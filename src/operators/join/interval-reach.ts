import { LEFT, SIDE_NAMES } from "../../data/batch.js";
import { type IntervalRule, type JoinType, keepsUnmatched } from "../../plan/nodes.js";

/** What follows from `left + lower <= right <= left + upper`. */
export interface IntervalReach {
  /** By side: how far from a record's time its partners lie. */
  readonly fromMs: Float64Array;
  readonly toMs: Float64Array;
  readonly holdBackMs: number;
}

export function reachOf({ lowerMs, upperMs }: IntervalRule, type: JoinType): IntervalReach {
  const toMs = Float64Array.of(upperMs, -lowerMs);
  const delays = toMs.filter((_, side) => keepsUnmatched(type, SIDE_NAMES[side]) || (type === "semi" && side === LEFT));
  // The extra 1 ms is for a result exactly on the watermark, which a window would find late.
  return { fromMs: Float64Array.of(lowerMs, -upperMs), toMs, holdBackMs: Math.max(0, ...delays) + 1 };
}
