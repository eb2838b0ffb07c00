// Records, packed or not, as bytes and back. Each stored record stands alone, so it can be copied without being read.
import { WatersmeetError } from "../util/errors.js";
import { type ByteSink, type Chunk, type RowFormat, NO_ROW } from "../data/chunk.js";
import { fieldAt } from "../util/plain-data.js";
import { timestampMs } from "../time/timestamp.js";
import { ByteCursor } from "../util/byte-cursor.js";
import type { ByteWriter } from "../util/byte-writer.js";
import { FIRST_FREE_TAG, readValue, writeValue } from "./values.js";

/** Then the id of its format, its entry in a table's index without the start, and its bytes. */
const ROW = FIRST_FREE_TAG;

/** Packed records, as a batch holds them. */
export interface Loaded {
  readonly values: Chunk[];
  readonly rows: Int16Array;
}

/** The part that all chunks of stored records share. Their fields can be read only from the whole record. */
export abstract class StoredChunk implements Chunk {
  abstract readonly size: number;
  abstract readonly isCostly: boolean;
  abstract readonly pinnedBytes: number;
  abstract record(row: number): unknown;
  abstract byteLength(row: number): number;
  abstract store(row: number, out: ByteSink): void;

  field(row: number, name: string): unknown {
    return fieldAt(this.record(row), name);
  }

  copyKey(): boolean {
    return false;
  }

  timeMs(row: number, name: string): number {
    return timestampMs(this.field(row, name));
  }
}

class ValueChunk extends StoredChunk {
  readonly size: number;
  readonly isCostly = true;
  readonly pinnedBytes: number;

  constructor(
    private readonly cursor: ByteCursor,
    private readonly starts: Int32Array,
    private readonly gap: number,
  ) {
    super();
    this.size = starts.length - 1;
    this.pinnedBytes = cursor.bytes.length;
  }

  record(row: number): unknown {
    this.cursor.at = this.starts[row];
    return readValue(this.cursor);
  }

  byteLength(row: number): number {
    return this.starts[row + 1] - this.gap - this.starts[row];
  }

  store(row: number, out: ByteSink): void {
    out.copy(this.cursor.view, this.starts[row], this.starts[row + 1] - this.gap);
  }
}

/** One job's way to store its records. It knows the formats of the rows that it has stored. */
export class RecordCodec {
  private readonly formats = new Map<number, RowFormat>();
  private lastNoted: RowFormat | undefined;

  constructor(private readonly revive: (spec: unknown) => RowFormat) {}

  /** Plain data for `learn`, in the order in which the formats came. */
  specs(from = 0): unknown[] {
    return this.formats.size > from ? [...this.formats.values()].slice(from).map(({ spec }) => spec) : [];
  }

  learn(specs: readonly unknown[]): void {
    for (const spec of specs) this.note(this.revive(spec));
  }

  note(format: RowFormat): void {
    this.lastNoted = format;
    const known = this.formats.get(format.id);
    if (!known) this.formats.set(format.id, format);
    else if (known.specText !== format.specText)
      throw new WatersmeetError("Two inputs' headers have one checksum. Rename a column.");
  }

  formatOf(id: number): RowFormat {
    return this.formats.get(id)!;
  }

  write(value: unknown, row: number, out: ByteWriter): void {
    if (row === NO_ROW) return writeValue(value, out);
    const { format } = value as Chunk;
    if (format) {
      if (format !== this.lastNoted) this.note(format);
      out.byte(ROW);
      out.int32(format.id);
    }
    (value as Chunk).store(row, out);
  }

  loadOne(bytes: Buffer): unknown {
    if (bytes[0] !== ROW) return readValue(new ByteCursor(bytes));
    return this.load(bytes, Int32Array.of(0, bytes.length)).values[0].record(0);
  }

  /** Takes up to a batch of stored records, each ending `gap` before the next of `starts`. The chunks keep the bytes and `starts`. */
  load(bytes: Buffer, starts: Int32Array, gap = 0): Loaded {
    const cursor = new ByteCursor(bytes);
    const chunk = new ValueChunk(cursor, starts, gap);
    const values = new Array<Chunk>(chunk.size).fill(chunk);
    const rows = new Int16Array(chunk.size);
    const byFormat = new Map<number, number[]>();
    for (let record = 0; record < chunk.size; record++) {
      rows[record] = record;
      if (bytes[starts[record]] !== ROW) continue;
      const id = cursor.view.getInt32(starts[record] + 1, true);
      const records = byFormat.get(id);
      if (records) records.push(record);
      else byFormat.set(id, [record]);
    }
    for (const [id, records] of byFormat) {
      const format = this.formatOf(id);
      const index = new Int32Array(records.length * format.stride);
      for (let row = 0; row < records.length; row++) {
        cursor.at = starts[records[row]] + 5;
        for (let part = 1; part < format.stride; part++) index[row * format.stride + part] = cursor.int32();
        index[row * format.stride] = cursor.at;
        rows[records[row]] = row;
      }
      const table = format.chunkOf(bytes, index);
      for (const record of records) values[record] = table;
    }
    return { values, rows };
  }
}
