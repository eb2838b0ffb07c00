import { MAY_START_FORMULA } from "./csv-quoting.js";
import { isHarmless } from "./csv-scanner.js";
import type { CsvLayout } from "./csv-table.js";
import { type Decoded, LINE_FEED, QUOTE, RETURN, SPACE } from "./decoder.js";
import { firstBit, MARKS } from "./stops.js";
import { spanOf } from "./table.js";
import type { TableBuilder } from "./table-builder.js";

/** The start and end of each cell's text, counted from the start of its row. */
const bounds = new Int32Array(4096);

/**
 * Indexes the usual rows of a piece whose stops are marked, in under half the time that CsvScanner takes. It leaves to
 * that every row that has a fault, a line break or a quote within a cell, or that may be blank or the header again.
 */
export class SimpleRows {
  readonly isOfUse: boolean;
  private readonly spans: Int32Array;
  private readonly columns: Int32Array;

  constructor(
    private readonly layout: CsvLayout,
    private readonly headerLength: number,
    private readonly builder: TableBuilder,
    private readonly decoded: Decoded<unknown>,
  ) {
    this.isOfUse = !layout.header.dialect.skipsSpaces && 2 * layout.names.length <= bounds.length;
    this.columns = Int32Array.from(layout.columns);
    this.spans = new Int32Array(layout.columns.length);
  }

  /** Returns the start of the first row that it leaves. */
  index(bytes: Buffer, first: number): number {
    const { spans, columns, builder, decoded, headerLength } = this;
    const { separator, quote } = this.layout.scanner;
    const lastBound = 2 * this.layout.names.length - 2;
    let word = first >> 5;
    let bits = MARKS[word] & (-1 << first);
    for (let start = first | 0; start < bytes.length;) {
      let isPlain = true;
      let from = start;
      let stop = 0;
      for (let bound = 0; bound <= lastBound; bound += 2, from = (stop + 1) | 0) {
        const quotes = bytes[from] === quote ? 1 : 0;
        for (let passed = 0; ;) {
          while (bits === 0) bits = MARKS[++word];
          stop = (word << 5) | firstBit(bits);
          bits &= bits - 1;
          if (passed === 2 * quotes) break;
          if (bytes[stop] === LINE_FEED) return start;
          if (bytes[stop] === QUOTE) passed++;
          bounds[bound + 1] = stop;
        }
        const to = quotes === 1 ? bounds[bound + 1] : stop;
        if (to + quotes !== stop || (bound < lastBound && bytes[stop] !== separator)) return start;
        from = (from + quotes) | 0;
        if (MAY_START_FORMULA[bytes[from]] === 1 && !isHarmless(bytes, from, to)) isPlain = false;
        bounds[bound] = from - start;
        bounds[bound + 1] = to - start;
      }
      const end = stop;
      if (bytes[stop] === RETURN) {
        while (bits === 0) bits = MARKS[++word];
        bits &= bits - 1;
        stop++;
      }
      const firstByte = bytes[start + bounds[0]];
      const mayBeBlank = bounds[0] === bounds[1] || firstByte <= SPACE || firstByte === 0xef;
      if (bytes[stop] !== LINE_FEED || mayBeBlank || end - start === headerLength) return start;
      for (let field = 0; field < spans.length; field++) {
        spans[field] = spanOf(bounds[2 * columns[field]], bounds[2 * columns[field] + 1]);
      }
      builder.add(bytes, start, end, isPlain, spans, decoded.line++);
      start = (stop + 1) | 0;
    }
    return bytes.length;
  }
}
