import { BATCH_SIZE } from "../data/batch.js";
import type { TimeWindow } from "../time/window-grid.js";
import { grown, NONE } from "../util/growable.js";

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
    if (this.size <= this.keyIds.length) return;
    this.bounds = grown(this.bounds, 0);
    this.keyIds = grown(this.keyIds, 0);
    this.watermarks = grown(this.watermarks, 0);
  }
}
