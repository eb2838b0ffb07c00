import { LEFT, RIGHT } from "../../../data/batch.js";
import { listOf } from "../../../state/held-records.js";
import type { TimeWindow } from "../../../time/window-grid.js";
import type { PartnerIndex } from "./partner-index.js";

/**
 * Notes in `sessions`, by slot, the session of each record of a key. It walks both sides in time order. A record that
 * comes exactly at a session's end still extends it.
 */
export function findSessions(index: PartnerIndex, keyId: number, gapMs: number, sessions: TimeWindow[]): void {
  const { times, slots } = index;
  const leftEnd = index.start(listOf(keyId, RIGHT));
  const rightEnd = index.start(listOf(keyId, RIGHT) + 1);
  let left = index.start(listOf(keyId, LEFT));
  let right = leftEnd;
  let session: { start: number; end: number } | undefined;
  while (left < leftEnd || right < rightEnd) {
    const entry = right === rightEnd || (left < leftEnd && times[left] <= times[right]) ? left++ : right++;
    if (!session || times[entry] > session.end) session = { start: times[entry], end: 0 };
    session.end = times[entry] + gapMs;
    sessions[slots[entry]] = session;
  }
}
