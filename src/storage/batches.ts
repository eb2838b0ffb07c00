// Records with their times, origins and sides, as bytes and back. Checkpoints hold this format.
import { type Batch, newColumns } from "../data/batch.js";
import { ByteCursor } from "../util/byte-cursor.js";
import { ByteWriter } from "../util/byte-writer.js";
import type { RecordCodec } from "./records.js";

const FULL_BYTES = 256 * 1024;
const HEADER_BYTES = 21;

export type TimedRecords = Pick<Batch, "values" | "rows" | "times" | "origins" | "sides">;

export interface StoredRecords {
  /** For each record: the length of the rest, its time, its origin, its side and itself. */
  readonly bytes: Buffer;
  /** The index of the first. */
  readonly from: number;
}

const out = new ByteWriter();
const columns = newColumns();

/** Takes up to a batch, and gives it in blocks of a bounded size. Each holds until the next is asked for. */
export function* storeRecords(records: TimedRecords, codec: RecordCodec): Generator<StoredRecords> {
  const { values, rows, times, origins, sides } = records;
  for (let from = 0, to = 0; from < values.length; from = to) {
    for (out.length = 0; to < values.length && out.length < FULL_BYTES; to++) {
      const start = out.openSized();
      out.float64(times[to]);
      out.float64(origins[to]);
      out.byte(sides[to]);
      codec.write(values[to], rows[to], out);
      out.closeSized(start);
    }
    yield { bytes: out.take(), from };
  }
}

/** The typed columns hold until the next call. */
export function loadRecords(bytes: Buffer, codec: RecordCodec): TimedRecords {
  const cursor = new ByteCursor(bytes);
  const starts: number[] = [];
  for (let index = 0; cursor.hasMore; index++) {
    const end = cursor.int32() + cursor.at;
    columns.times[index] = cursor.float64();
    columns.origins[index] = cursor.float64();
    columns.sides[index] = cursor.byte();
    starts.push(cursor.at);
    cursor.at = end;
  }
  return { ...columns, ...codec.load(bytes, Int32Array.from([...starts, bytes.length + HEADER_BYTES]), HEADER_BYTES) };
}
