import type { PartnerIndex } from "./partner-index.js";

/**
 * Notes in `sessions` the start and end of the session of each record of a key, two numbers for each slot. It walks both
 * sides in time order. A record that comes exactly at a session's end still extends it.
 */
export function findSessions(index: PartnerIndex, lefts: number, gapMs: number, sessions: Float64Array): void {
  const { times, slots } = index;
  const leftEnd = index.start(lefts + 1);
  const rightEnd = index.start(lefts + 2);
  for (let left = index.start(lefts), right = leftEnd; left < leftEnd || right < rightEnd;) {
    const firstLeft = left;
    const firstRight = right;
    const start = Math.min(left < leftEnd ? times[left] : Infinity, right < rightEnd ? times[right] : Infinity);
    let end = start;
    for (;;) {
      if (left < leftEnd && times[left] <= end) end = Math.max(end, times[left++] + gapMs);
      else if (right < rightEnd && times[right] <= end) end = Math.max(end, times[right++] + gapMs);
      else break;
    }
    note(slots, firstLeft, left, start, end, sessions);
    note(slots, firstRight, right, start, end, sessions);
  }
}

function note(slots: Int32Array, from: number, to: number, start: number, end: number, sessions: Float64Array): void {
  for (let entry = from; entry < to; entry++) {
    sessions[2 * slots[entry]] = start;
    sessions[2 * slots[entry] + 1] = end;
  }
}
