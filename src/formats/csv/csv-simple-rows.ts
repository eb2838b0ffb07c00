import { type Kernels, kernelsFor, MOST_COLUMNS, PAGE_BYTES } from "../../kernels/kernels.js";
import { type Decoded, LINE_FEED } from "../decoder.js";
import type { ChunkBuilder } from "../text/chunk-builder.js";
import type { CsvFormat } from "./csv-chunk.js";
import { MAY_START_FORMULA } from "./csv-quoting.js";

/**
 * Indexes the usual rows of a large piece in WebAssembly, in a quarter of the time that CsvScanner takes. It leaves to that
 * every row that has a fault, or a line break or a quote within a cell, or that may be blank or the header again.
 */
export class SimpleRows {
  /** Null if it leaves all rows of the piece. */
  private kernels: Kernels | null = null;
  private pageStart = 0;
  private pageEnd = 0;

  constructor(
    private readonly format: CsvFormat,
    private readonly headerLength: number,
    private readonly builder: ChunkBuilder,
    private readonly decoded: Decoded<unknown>,
  ) {}

  /** Call before `index`, and again if the kernels have had other work since. */
  start(bytes: Buffer): void {
    const { header, names, columns } = this.format;
    const fits = !header.dialect.skipsSpaces && Math.max(names.length, columns.length) <= MOST_COLUMNS;
    this.kernels = fits ? kernelsFor(bytes) : null;
    this.kernels?.csv.fieldColumns.set(columns);
    this.kernels?.csv.formulaStarts.set(MAY_START_FORMULA);
    this.pageEnd = 0;
  }

  /** Returns the start of the first row that it leaves. */
  index(bytes: Buffer, from: number): number {
    const { kernels, builder, decoded } = this;
    if (!kernels) return from;
    const { scanner, names, columns, stride } = this.format;
    const { index, entries, next } = kernels.csv;
    const most = Math.floor(entries.length / stride);
    let start = from;
    while (start < this.pageEnd || this.turnPage(kernels, bytes, start)) {
      const { pageStart, pageEnd } = this;
      // prettier-ignore
      const rows = index(
        start - pageStart, pageEnd - pageStart, pageStart, most,
        scanner.separator, scanner.quote, names.length, columns.length, this.headerLength,
      );
      if (rows === 0) break;
      builder.addAll(bytes, entries, rows, decoded.line);
      decoded.line += rows;
      start = pageStart + next.value;
      if (start < pageEnd && rows < most) break;
    }
    return start;
  }

  /** False if no line ends within a page. */
  private turnPage(kernels: Kernels, bytes: Buffer, start: number): boolean {
    const page = bytes.subarray(start, start + PAGE_BYTES);
    const length = page.lastIndexOf(LINE_FEED) + 1;
    if (length === 0) return false;
    this.format.scanner.structure.indexPage(kernels, page);
    this.pageStart = start;
    this.pageEnd = start + length;
    return true;
  }
}
