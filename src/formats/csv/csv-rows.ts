import { GOOD_ROW, INVALID_ROW } from "../../kernels/text-layout.js";
import { type Decoded, QUOTE } from "../decoder.js";
import { type NotedRow, RowReader } from "../text/row-reader.js";
import type { Scan } from "../text/scan.js";
import type { CsvFormat } from "./csv-chunk.js";

const IF_TEXT = "If quotes are plain text here, give --quotes no (the quotes option).";

/** Checks and indexes the rows below a header. */
export class CsvRows extends RowReader<CsvFormat> {
  /** `header` is as it was written, or empty. */
  constructor(format: CsvFormat, header: string, decoded: Decoded<unknown>) {
    const { names, columns: fieldColumns } = format;
    super(format, decoded, { dialect: format.header.dialect, columns: names.length, fieldColumns, header });
    decoded.preview(format.chunkOf(Buffer.alloc(0), new Int32Array(0)));
  }

  /** Returns the start of a row whose quotes are still open at the end of the bytes, or else their length. */
  read(bytes: Buffer, from: number, scanned?: Scan): number {
    const { decoded } = this;
    if (!decoded.skims || bytes.includes(QUOTE, from)) return this.index(bytes, from, scanned);
    decoded.passLines(bytes, from);
    return bytes.length;
  }

  protected judge(row: NotedRow): void {
    const { kind, bytes, line, lines } = row;
    if (lines > 1) this.checkQuotesAreMeant(bytes, line);
    if (kind === GOOD_ROW) return;
    const fault = this.faultOf(row);
    this.decoded.reject(
      lines > 1 ? `${fault} A quote makes it run over ${lines} lines.` : fault,
      bytes.toString(),
      line,
    );
  }

  /** Many exports with tabs have no quoting. There, two stray quotes would make one row of several. */
  private checkQuotesAreMeant(row: Buffer, line: number): void {
    const { header, options } = this.format;
    if (options.quotes !== undefined || header.dialect.separator !== "\t" || header.names.length < 2) return;
    if (
      row
        .toString()
        .split("\n")
        .some((part) => part.split("\t").length !== header.names.length)
    )
      return;
    throw this.decoded.fault(
      `starts either one row with a quoted line break, or several rows. ${IF_TEXT} If not, --quotes yes.`,
      line,
    );
  }

  private faultOf({ kind, cells }: NotedRow): string {
    const { names, options } = this.format;
    if (kind === INVALID_ROW) return `The row has text after a closing quote. ${IF_TEXT}`;
    const fault = `The row has ${cells} cell${cells === 1 ? "" : "s"}, but the header has ${names.length}.`;
    const mayBeTitle = options.fields.length === 0 && cells > names.length;
    return mayBeTitle ? `${fault} If that is a title, name some of the real columns in requiredColumns.` : fault;
  }
}
