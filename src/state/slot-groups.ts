import { BATCH_SIZE } from "../data/batch.js";
import type { TimeWindow } from "../time/window-grid.js";
import { grown, NONE } from "../util/growable.js";

/** Which left records give rows, and whether those have their partners. */
export type Gives = Readonly<Record<"matched" | "unmatched" | "partners", boolean>>;

/** Groups of left and right slots that belong together. An empty side is written as the one slot NONE. */
export class SlotGroups {
  size = 0;
  slots = new Int32Array(BATCH_SIZE);
  /** Three offsets into `slots` bound a group: its start, its first right and its end, which starts the next. */
  bounds = new Int32Array(2 * BATCH_SIZE + 1);
  keyIds = new Int32Array(BATCH_SIZE);
  /** The output watermark in force before each group. */
  watermarks = new Float64Array(BATCH_SIZE);
  /** Empty for a join without windows. */
  readonly windows: TimeWindow[] = [];

  get slotCount(): number {
    return this.bounds[this.size * 2];
  }

  addPair(left: number, right: number, keyId: number, watermarkMs: number): void {
    const at = this.open(1, 1, keyId, watermarkMs);
    this.slots[at] = left;
    this.slots[at + 1] = right;
  }

  /** Copies a range of left slots and a range of right ones. */
  add(
    lefts: Int32Array,
    leftStart: number,
    leftEnd: number,
    rights: Int32Array,
    rightStart: number,
    rightEnd: number,
    keyId: number,
    watermarkMs: number,
    window: TimeWindow | undefined,
  ): void {
    if (window) this.windows[this.size] = window;
    let to = this.open(leftEnd - leftStart || 1, rightEnd - rightStart || 1, keyId, watermarkMs);
    const { slots } = this;
    if (leftStart === leftEnd) slots[to++] = NONE;
    for (let at = leftStart; at < leftEnd; at++) slots[to++] = lefts[at];
    for (let at = rightStart; at < rightEnd; at++) slots[to++] = rights[at];
    if (rightStart === rightEnd) slots[to] = NONE;
  }

  /**
   * Adds a group for each of some left records in consecutive slots, from `firstSlot + at` on, until there are `mostSlots`.
   * `ranges` has the start and end in `rights` of each one's partners. A slot serves as the id of its key. Returns how far it came.
   */
  addRanges(
    firstSlot: number,
    ranges: Int32Array,
    at: number,
    rights: Int32Array,
    gives: Gives,
    mostSlots: number,
  ): number {
    const { matched, unmatched, partners } = gives;
    while (this.keyIds.length < mostSlots) this.growGroups();
    const { bounds, keyIds } = this;
    let { slots, size, slotCount } = this;
    for (; 2 * at < ranges.length && slotCount < mostSlots; at++) {
      const from = ranges[2 * at];
      const to = ranges[2 * at + 1];
      if (from < to ? !matched : from > to || !unmatched) continue;
      const count = partners ? to - from : 0;
      if (slotCount + count + 2 > slots.length) slots = this.slots = grown(slots, slotCount + count + 2);
      slots[slotCount++] = keyIds[size] = firstSlot + at;
      bounds[2 * size + 1] = slotCount;
      if (count === 0) slots[slotCount++] = NONE;
      for (let entry = from; entry < from + count; entry++) slots[slotCount++] = rights[entry];
      bounds[2 * ++size] = slotCount;
    }
    this.watermarks.fill(-Infinity, this.size, size);
    this.size = size;
    return at;
  }

  /** Returns the new group's start. */
  private open(lefts: number, rights: number, keyId: number, watermarkMs: number): number {
    const group = this.size++;
    const start = this.bounds[group * 2];
    const end = start + lefts + rights;
    if (end > this.slots.length || group === this.keyIds.length) this.grow(end);
    this.bounds[group * 2 + 1] = start + lefts;
    this.bounds[group * 2 + 2] = end;
    this.keyIds[group] = keyId;
    this.watermarks[group] = watermarkMs;
    return start;
  }

  private grow(slots: number): void {
    if (slots > this.slots.length) this.slots = grown(this.slots, slots);
    if (this.size > this.keyIds.length) this.growGroups();
  }

  private growGroups(): void {
    this.bounds = grown(this.bounds, 0);
    this.keyIds = grown(this.keyIds, 0);
    this.watermarks = grown(this.watermarks, 0);
  }
}
