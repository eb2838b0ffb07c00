// A record as it crosses Flink and lies in its state. Item.java reads the head, and savepoints hold all of it.
//
//   byte flags, float64 time, float64 turn, float64 offset, float64 id of its partition,
//   the key as key-bytes.ts writes it, the key as a sized value or none, the record as storage/records.ts writes it,
//   and int32 nanoseconds if the flags say so
import { type Batch, BATCH_SIZE, nanosAt } from "../../data/batch.js";
import { reportedRecord } from "../../data/chunk.js";
import { RecordList } from "../../operators/join/record-list.js";
import type { RecordCodec } from "../../storage/records.js";
import { readValue, writeValue } from "../../storage/values.js";
import { ByteCursor } from "../../util/byte-cursor.js";
import type { ByteWriter } from "../../util/byte-writer.js";
import { writeKey } from "./key-bytes.js";
import type { TaskPartitions } from "./partitions.js";
import { NONE } from "./protocol.js";

const RIGHT = 1;
const KEYLESS = 4;
const HAS_NANOS = 16;

const TIME = 1;
const OFFSET = 17;
const PARTITION = 25;
const KEY = 33;

/** What reads and writes items: the formats of rows, and the partitions that records came from. */
export interface ItemContext {
  readonly codec: RecordCodec;
  readonly partitions: TaskPartitions;
}

/** What the keyed step's tasks must be told before they can read an item. Savepoints hold these too. */
export type Definition =
  | { kind: "format"; spec: unknown }
  | { kind: "partition"; id: number; source: string; partition: string; rank: number; hasLines: boolean }
  | { kind: "key"; side: number; sample: unknown };

/** Writes it sized. */
export function writeItem(
  batch: Batch,
  index: number,
  key: unknown,
  turn: number,
  context: ItemContext,
  out: ByteWriter,
): void {
  const origin = batch.origins[index];
  const nanos = nanosAt(batch, index);
  const start = out.openSized();
  out.byte(batch.sides[index] | (key === null ? KEYLESS : 0) | (nanos > 0 ? HAS_NANOS : 0));
  out.float64(batch.times[index]);
  out.float64(turn);
  out.float64(context.partitions.offsetOf(origin));
  out.float64(context.partitions.idOf(origin));
  if (writeKey(key, out)) out.int32(NONE);
  else {
    const keyStart = out.openSized();
    writeValue(key, out, "key");
    out.closeSized(keyStart);
  }
  context.codec.write(batch.values[index], batch.rows[index], out);
  if (nanos > 0) out.int32(nanos);
  out.closeSized(start);
}

/** The items of one request, numbered in its order. */
export class Items {
  /** The items' records. An item's slot is one more than its number. */
  readonly records = new RecordList((slot) => this.keyOf(slot - 1));
  private readonly heads: number[] = [];
  private readonly recordStarts: number[] = [];
  private readonly nanos: number[] = [];
  private readonly cursor: ByteCursor;

  constructor(
    bytes: Buffer,
    private readonly context: ItemContext,
  ) {
    this.cursor = new ByteCursor(bytes);
  }

  get size(): number {
    return this.heads.length;
  }

  /** Passes over the sized item at the cursor. */
  note(request: ByteCursor): void {
    const length = request.int32();
    const head = request.at;
    const valueAt = head + KEY + 1 + request.bytes[head + KEY];
    this.heads.push(head);
    this.recordStarts.push(valueAt + 4 + Math.max(0, request.view.getInt32(valueAt, true)));
    request.at += length;
    this.nanos.push(request.bytes[head] & HAS_NANOS ? request.view.getInt32(request.at - 4, true) : 0);
  }

  /** Makes the records, once the request's definitions are known. */
  load(): void {
    const { bytes } = this.cursor;
    for (let from = 0; from < this.size; from += BATCH_SIZE) {
      const { values, rows } = this.context.codec.read(
        bytes,
        Int32Array.from(this.recordStarts.slice(from, from + BATCH_SIZE)),
      );
      values.forEach((value, at) =>
        this.records.add(value, rows[at], this.timeOf(from + at), this.nanos[from + at], this.originOf(from + at)),
      );
    }
  }

  recordOf(item: number): unknown {
    const { values, rows } = this.records.rowsIn(Int32Array.of(item + 1), 1);
    return reportedRecord(values[0], rows[0]);
  }

  sideOf(item: number): number {
    return this.cursor.bytes[this.heads[item]] & RIGHT;
  }

  /** An id that is the same each time that one record comes. */
  nameOf(item: number): string {
    return this.cursor.bytes.toString("latin1", this.heads[item] + TIME, this.heads[item] + KEY);
  }

  timeOf(item: number): number {
    return this.cursor.view.getFloat64(this.heads[item] + TIME, true);
  }

  originOf(item: number): number {
    const { view } = this.cursor;
    const head = this.heads[item];
    return this.context.partitions.originOf(
      view.getFloat64(head + PARTITION, true),
      view.getFloat64(head + OFFSET, true),
    );
  }

  keyOf(item: number): unknown {
    const { cursor } = this;
    const keyAt = this.heads[item] + KEY + 1;
    cursor.at = keyAt + cursor.bytes[keyAt - 1];
    if (cursor.int32() === NONE) cursor.at = keyAt;
    return readValue(cursor);
  }
}
