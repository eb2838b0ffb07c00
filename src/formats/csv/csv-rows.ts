import { type Decoded, QUOTE } from "../decoder.js";
import { ChunkBuilder } from "../text/chunk-builder.js";
import { type CsvFormat, spanOfCell } from "./csv-chunk.js";
import { SimpleRows } from "./csv-simple-rows.js";

const IF_TEXT = "If quotes are plain text here, give --quotes no (the quotes option).";

/** Checks and indexes the rows below a header. */
export class CsvRows {
  private readonly builder: ChunkBuilder;
  private readonly simpleRows: SimpleRows;
  private readonly spans: Int32Array;

  constructor(
    private readonly format: CsvFormat,
    /** The header as it was written, or nothing. */
    private readonly headerBytes: Buffer,
    private readonly decoded: Decoded<unknown>,
  ) {
    this.builder = new ChunkBuilder(format, decoded);
    this.simpleRows = new SimpleRows(format, headerBytes.length, this.builder, decoded);
    this.spans = new Int32Array(format.columns.length);
    decoded.preview(format.chunkOf(Buffer.alloc(0), new Int32Array(0)));
  }

  /** Returns the start of a row whose quotes are still open at the end of the bytes, or else their length. */
  read(bytes: Buffer, from: number): number {
    const { decoded } = this;
    if (decoded.skims && !bytes.includes(QUOTE, from)) {
      decoded.passLines(bytes, from);
      return bytes.length;
    }
    this.simpleRows.start(bytes);
    let start = this.simpleRows.index(bytes, from);
    if (start < bytes.length) start = this.format.scanner.structure.whileIndexed(bytes, () => this.index(bytes, start));
    this.builder.flush(bytes);
    return start;
  }

  private index(bytes: Buffer, from: number): number {
    const { decoded, spans } = this;
    const { scanner, columns } = this.format;
    this.simpleRows.start(bytes);
    let start = from;
    for (; start < bytes.length && scanner.scan(bytes, start); start = this.simpleRows.index(bytes, scanner.next)) {
      const { line } = decoded;
      decoded.line += scanner.lines;
      if (scanner.isBlank(bytes) || this.repeatsHeader(bytes, start)) continue;
      if (scanner.lines > 1) this.checkQuotesAreMeant(bytes.toString("utf8", start, scanner.end), line);
      const fault = this.faultOf();
      if (fault !== undefined) {
        decoded.reject(
          scanner.lines > 1 ? `${fault} A quote makes it run over ${scanner.lines} lines.` : fault,
          bytes.toString("utf8", start, scanner.end),
          line,
        );
        continue;
      }
      for (let field = 0; field < spans.length; field++)
        spans[field] = spanOfCell(scanner, bytes, start, columns[field]);
      this.builder.add(bytes, start, scanner.end, scanner.isPlain, spans, line);
    }
    return start;
  }

  /** Concatenated files repeat the header, perhaps after a byte order mark. With one column such a row could be data. */
  private repeatsHeader(bytes: Buffer, start: number): boolean {
    const { headerBytes } = this;
    const { end, count } = this.format.scanner;
    const from = bytes[start] === 0xef && bytes[start + 1] === 0xbb && bytes[start + 2] === 0xbf ? start + 3 : start;
    if (end - from !== headerBytes.length || bytes[from] !== headerBytes[0]) return false;
    return count > 1 && headerBytes.compare(bytes, from, end) === 0;
  }

  /** Many exports with tabs have no quoting. There, two stray quotes would make one row of several. */
  private checkQuotesAreMeant(row: string, line: number): void {
    const { header, options } = this.format;
    if (options.quotes !== undefined || header.dialect.separator !== "\t" || header.names.length < 2) return;
    if (row.split("\n").some((part) => part.split("\t").length !== header.names.length)) return;
    throw this.decoded.fault(
      `starts either one row with a quoted line break, or several rows. ${IF_TEXT} If not, --quotes yes.`,
      line,
    );
  }

  private faultOf(): string | undefined {
    const { scanner, names } = this.format;
    if (!scanner.isValid) return `The row has text after a closing quote. ${IF_TEXT}`;
    if (scanner.count === names.length) return undefined;
    const fault = `The row has ${scanner.count} cell${scanner.count === 1 ? "" : "s"}, but the header has ${names.length}.`;
    const mayBeTitle = this.format.options.fields.length === 0 && scanner.count > names.length;
    return mayBeTitle ? `${fault} If that is a title, name some of the real columns in requiredColumns.` : fault;
  }
}
