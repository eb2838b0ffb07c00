import type { Sink } from "../contracts/sink.js";
import { recordsOf, type Rows, rowsOfRecords } from "../data/chunk.js";

/** Both of a sink's ways to write, from the one that takes rows. */
export function writingRows<T>(writeRows: (results: Rows) => Promise<void>): Pick<Sink<T>, "write" | "writeRows"> {
  const write = (records: readonly T[]): Promise<void> => writeRows(rowsOfRecords(records));
  return {
    write,
    writeRows(results: Rows): void | Promise<void> {
      // A copy of the sink that has a `write` of its own must not be bypassed.
      return this.write === write ? writeRows(results) : this.write(recordsOf(results) as T[]);
    },
  };
}
