import { NO_ROW, recordsOf } from "../../data/chunk.js";
import type { SlotRecords } from "./join-output.js";

/** Records that only pass through a join's output, under numbers that serve as both their slots and their keys' ids. */
export class RecordList implements SlotRecords {
  hasNanos = false;
  private readonly times = [-Infinity];
  private readonly nanos = [0];
  private readonly origins = [0];
  private readonly values: unknown[] = [null];
  private readonly rows = [NO_ROW];

  /** `keyOf` gives the key of the record in a slot. */
  constructor(private readonly keyOf: (slot: number) => unknown) {}

  /** Gives the record's slot. */
  add(value: unknown, row: number, timeMs: number, nanos: number, origin: number): number {
    this.rows.push(row);
    this.times.push(timeMs);
    this.nanos.push(nanos);
    this.hasNanos ||= nanos !== 0;
    this.origins.push(origin);
    return this.values.push(value) - 1;
  }

  timeOf(slot: number): number {
    return this.times[slot];
  }

  nanosIn(slot: number): number {
    return this.nanos[slot];
  }

  originOf(slot: number): number {
    return this.origins[slot];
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
