import type { Rows } from "../data/chunk.js";
import { prefetchRows } from "../data/prefetch.js";
import type { ByteWriter } from "../util/byte-writer.js";
import type { CsvStyle } from "./csv/csv-quoting.js";
import { LINE_FEED } from "./decoder.js";

/** Turns records into lines of text. It knows nothing of where they go. */
export interface Encoder {
  /**
   * Writes one line for each record, and if asked notes in `ends` where each ends. CSV gives the columns that the lines
   * are laid out for, which may grow from call to call.
   */
  encode(records: Rows, out: ByteWriter, ends?: Int32Array): readonly string[] | void;
  readonly csv?: CsvStyle;
}

/** For a format whose lines do not depend on each other. */
export function lineEncoder(writeLine: (value: unknown, row: number, out: ByteWriter) => void): Encoder {
  return {
    encode({ values, rows }: Rows, out: ByteWriter, ends?: Int32Array): void {
      prefetchRows(values, rows);
      for (let at = 0; at < values.length; at++) {
        writeLine(values[at], rows[at], out);
        out.byte(LINE_FEED);
        if (ends) ends[at] = out.length;
      }
    },
  };
}
