import { type Batch, type Columns, SIDE_COLUMNS } from "../core/batch.js";
import { NO_HASH } from "../core/keys.js";
import { originOf } from "../core/origin.js";
import type { RowPack } from "../core/pack.js";
import type { TimedItems } from "./time-sort.js";

const NEXT_LINE = originOf(0, 1);

/** Records that wait for their time to come. They need be in memory only from then on. */
export interface Waiting {
  readonly earliestMs: number;
  open(): StoredBatch;
}

/** Each number less the base, in steps of `unit`: as integers if they all are. */
function offsetsOf(numbers: Float64Array, length: number, base: number, unit: number): Int32Array | Float64Array {
  const offsets = new Int32Array(length);
  for (let index = 0; index < length; index++) {
    const offset = (numbers[index] - base) / unit;
    offsets[index] = offset;
    if (offsets[index] !== offset) return numbers.slice(0, length).map((number) => (number - base) / unit);
  }
  return offsets;
}

/** A copy of a batch, for keeping. The usual batch of a file costs four bytes for each row, and no more. */
export class StoredBatch implements Waiting {
  readonly length: number;
  readonly earliestMs: number;
  unsent: number;
  /** Set if it has hashes. */
  readonly pack: RowPack | undefined;
  readonly firstSide: number;
  private made: unknown[] | undefined = undefined;
  private readonly times: Int32Array | Float64Array;
  private readonly sides: Uint8Array;
  private readonly values: readonly unknown[];
  /** Undefined for the rows of one pack in order. */
  private readonly rows: Int16Array | undefined;
  private readonly firstOrigin: number;
  /** Undefined for lines that follow each other. */
  private readonly lines: Int32Array | Float64Array | undefined;

  constructor(
    { values, rows, times, origins, sides }: Batch,
    /** Of the keys, for rows of one pack and side that are joined in bulk. */
    readonly hashes?: Int32Array,
  ) {
    const length = (this.length = this.unsent = values.length);
    let earliestMs = Infinity;
    let isOnePack = true;
    let areInLine = true;
    for (let index = 0; index < length; index++) {
      if (times[index] < earliestMs) earliestMs = times[index];
      isOnePack &&= rows[index] === index && values[index] === values[0];
      areInLine &&= origins[index] === origins[0] + index * NEXT_LINE;
    }
    this.earliestMs = earliestMs;
    this.pack = hashes && (values[0] as RowPack);
    this.firstSide = sides[0];
    this.times = offsetsOf(times, length, earliestMs, 1);
    this.sides = sides === SIDE_COLUMNS[sides[0]] ? sides : sides.slice(0, length);
    this.values = isOnePack ? [values[0]] : values;
    this.rows = isOnePack ? undefined : rows.slice(0, length);
    this.firstOrigin = origins[0];
    this.lines = areInLine ? undefined : offsetsOf(origins, length, origins[0], NEXT_LINE);
  }

  open(): this {
    return this;
  }

  /** Adds its times to the list from `at` on, each with `base` plus its index. Returns the place after them. */
  listIn({ times, items }: TimedItems, at: number, base: number): number {
    const { earliestMs, times: offsets, length } = this;
    for (let index = 0; index < length; index++) {
      times[at + index] = earliestMs + offsets[index];
      items[at + index] = base + index;
    }
    return at + length;
  }

  rowAt(index: number): number {
    return this.rows ? this.rows[index] : index;
  }

  hasNoKey(index: number): boolean {
    return this.hashes![index] === NO_HASH;
  }

  /** For a batch with a pack. */
  recordAt(index: number): unknown {
    const pack = this.pack!;
    if (!pack.isCostly) return pack.record(this.rowAt(index));
    return ((this.made ??= new Array<unknown>(this.length))[index] ??= pack.record(this.rowAt(index)));
  }

  originAt(index: number): number {
    return this.firstOrigin + (this.lines ? this.lines[index] : index) * NEXT_LINE;
  }

  copyRecord(index: number, values: unknown[], columns: Columns, to: number): void {
    const { rows } = this;
    values[to] = this.values[rows ? index : 0];
    columns.rows[to] = rows ? rows[index] : index;
    columns.origins[to] = this.originAt(index);
    columns.sides[to] = this.sides[index];
  }
}
