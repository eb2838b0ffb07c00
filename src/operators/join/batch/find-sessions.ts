import type { TimeWindow } from "../../../time/window-grid.js";
import type { PartnerIndex } from "./partner-index.js";

/**
 * Notes in `sessions`, by slot, the session of each record of the key that has this list. It walks both sides in time
 * order. A record that comes exactly at a session's end still extends it.
 */
export function findSessions(index: PartnerIndex, list: number, gapMs: number, sessions: TimeWindow[]): void {
  const { times, slots } = index;
  const lefts = list & ~1;
  const leftEnd = index.start(lefts + 1);
  const rightEnd = index.start(lefts + 2);
  let left = index.start(lefts);
  let right = leftEnd;
  let session: { start: number; end: number } | undefined;
  while (left < leftEnd || right < rightEnd) {
    const entry = right === rightEnd || (left < leftEnd && times[left] <= times[right]) ? left++ : right++;
    if (!session || times[entry] > session.end) session = { start: times[entry], end: 0 };
    session.end = times[entry] + gapMs;
    sessions[slots[entry]] = session;
  }
}
