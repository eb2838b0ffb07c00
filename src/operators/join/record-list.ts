import { NO_ROW, recordsOf } from "../../data/chunk.js";
import { grown } from "../../util/growable.js";
import type { SlotRecords } from "./join-output.js";

/** Records that only pass through a join's output, under numbers that serve as both their slots and their keys' ids. */
export class RecordList implements SlotRecords {
  times = Float64Array.of(-Infinity);
  nanos = new Int32Array(1);
  hasNanos = false;
  origins = new Float64Array(1);
  private readonly values: unknown[] = [null];
  private readonly rows = [NO_ROW];

  /** `keyOf` gives the key of the record in a slot. */
  constructor(private readonly keyOf: (slot: number) => unknown) {}

  /** Gives the record's slot. */
  add(value: unknown, row: number, timeMs: number, nanos: number, origin: number): number {
    const slot = this.values.push(value) - 1;
    if (slot === this.times.length) {
      this.times = grown(this.times, slot);
      this.nanos = grown(this.nanos, slot);
      this.origins = grown(this.origins, slot);
    }
    this.rows.push(row);
    this.times[slot] = timeMs;
    this.nanos[slot] = nanos;
    this.hasNanos ||= nanos !== 0;
    this.origins[slot] = origin;
    return slot;
  }

  recordsIn(slots: Int32Array, length: number): unknown[] {
    return recordsOf(this.rowsIn(slots, length));
  }

  rowsIn(slots: Int32Array, length: number): { values: unknown[]; rows: Int16Array } {
    const values = new Array<unknown>(length);
    const rows = new Int16Array(length);
    for (let at = 0; at < length; at++) {
      values[at] = this.values[slots[at]];
      rows[at] = this.rows[slots[at]];
    }
    return { values, rows };
  }

  keysOf(slots: Int32Array, length: number): unknown[] {
    return Array.from(slots.subarray(0, length), this.keyOf);
  }
}
