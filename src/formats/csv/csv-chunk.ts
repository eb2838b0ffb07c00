import type { Cells } from "../../data/chunk.js";
import { STRING_TYPE } from "../../data/data-type.js";
import type { Schema } from "../../data/schema.js";
import { needsJsonEscapes, type Vector } from "../../data/vector.js";
import { NO_SPAN } from "../../kernels/text-layout.js";
import { type ByteWriter, Snippet } from "../../util/byte-writer.js";
import { LONGEST_SLICED, QUOTE } from "../decoder.js";
import { type RowOptions, spanOf, TextChunk, TextFormat, TextVector } from "../text/text-chunk.js";
import { columnOf, type CsvHeader } from "./csv-header.js";
import { CsvScanner } from "./csv-scanner.js";

const [OPEN_BRACE, CLOSE_BRACE, COMMA] = Buffer.from("{},");

export class CsvFormat extends TextFormat {
  readonly emptyIsMissing: boolean;
  readonly schema: Schema;

  /** For each indexed field, its column. */
  readonly columns: readonly number[];
  /** The names that a record has: the header's, with each key and time field spelt as the job spells it. */
  readonly names: readonly string[];
  readonly differsFromRecords: boolean;
  private readonly columnsByName = new Map<string, number>();
  // Each file of a folder has a format of its own, so these are made only for the jobs that use them.
  private madeTemplate: Record<string, string | null> | undefined;
  private madeMemberStarts: readonly Snippet[] | undefined;
  private scanner: CsvScanner | undefined;

  constructor(
    readonly header: CsvHeader,
    options: RowOptions,
  ) {
    super({ options, header });
    this.emptyIsMissing = !options.emptyIsKey;
    this.schema = { columns: header.names.map((name) => ({ name, type: STRING_TYPE })), isOpen: false };
    this.columns = this.indexed.map((name) => columnOf(header.names, name));
    this.names = header.names.map((name, column) => options.fields[this.columns.indexOf(column)] ?? name);
    this.differsFromRecords =
      options.nullText !== undefined || this.names.some((name, at) => name !== header.names[at] || header.unnamed[at]);
  }

  /** Copying this gives every row one shape, and makes `__proto__` a field like any other. */
  get template(): Readonly<Record<string, string | null>> {
    return (this.madeTemplate ??= Object.fromEntries(this.names.map((name) => [name, ""])));
  }

  /** For each column, its name as the start of a JSON member. */
  get memberStarts(): readonly Snippet[] {
    return (this.madeMemberStarts ??= this.header.names.map((name) => new Snippet(`${JSON.stringify(name)}:`)));
  }

  chunkOf(bytes: Buffer, index: Int32Array): CsvChunk {
    return new CsvChunk(this, bytes, index);
  }

  /** -1 if there is none. */
  columnNamed(name: string): number {
    const { columnsByName } = this;
    return columnsByName.get(name) ?? columnsByName.set(name, columnOf(this.header.names, name)).get(name)!;
  }

  /** The scanner holds the row until the next call. */
  scanned(chunk: CsvChunk, row: number): CsvScanner {
    const scanner = (this.scanner ??= new CsvScanner(this.header.dialect));
    if (this.isNewRow(chunk, row)) scanner.scanUpTo(chunk.view, chunk.start(row), chunk.end(row));
    return scanner;
  }
}

export class CsvChunk extends TextChunk<CsvFormat> {
  record(row: number): unknown {
    const { names, header, template, options, differsFromRecords } = this.format;
    const cells = this.textsOf(row);
    const record = { ...template };
    for (let column = 0; column < names.length; column++) record[names[column]] = cells[column];
    for (let column = 0; differsFromRecords && column < names.length; column++) {
      if (header.unnamed[column] && cells[column] === "") delete record[names[column]];
      else if (cells[column] === options.nullText) record[names[column]] = null;
    }
    return record;
  }

  override cells(row: number): Cells {
    return { names: this.format.header.names, values: this.textsOf(row), isJson: false };
  }

  override isNullText(text: string): boolean {
    return text === this.format.options.nullText;
  }

  findSpan(row: number, name: string): number {
    const column = this.format.columnNamed(name);
    const scanner = this.format.scanned(this, row);
    if (column < 0 || scanner.hasEscapes(column)) return NO_SPAN;
    return spanOf(scanner.from(column) - this.start(row), scanner.to(column) - this.start(row));
  }

  override writeJson(row: number, out: ByteWriter): void {
    const { bytes, view } = this;
    const { header, memberStarts, nullLength } = this.format;
    const scanner = this.format.scanned(this, row);

    let cells: string[] | undefined;
    out.byte(OPEN_BRACE);
    const firstAt = out.length;
    for (let column = 0; column < scanner.count; column++) {
      const from = scanner.from(column);
      const to = scanner.to(column);
      if (from === to && header.unnamed[column]) continue;
      if (out.length > firstAt) out.byte(COMMA);
      out.snippet(memberStarts[column]);
      if (to - from === nullLength || needsJsonEscapes(bytes, from, to)) {
        cells ??= scanner.cells(bytes);
        out.text(this.isNullText(cells[column]) ? "null" : JSON.stringify(cells[column]));
        continue;
      }
      out.byte(QUOTE);
      out.copy(view, from, to);
      out.byte(QUOTE);
    }
    out.byte(CLOSE_BRACE);
  }

  protected override newVector(name: string): Vector {
    return new CsvVector(this, name);
  }

  /** The scan has shown where a plain row without quotes is split. A second scan would take longer than its object does. */
  private textsOf(row: number): string[] {
    const { names, header } = this.format;
    const text = this.isPlain(row) && this.byteLength(row) <= LONGEST_SLICED ? this.line(row) : '"';
    if (text.includes('"')) return this.format.scanned(this, row).cells(this.bytes);
    const cells = new Array<string>(names.length);
    let from = 0;
    for (let column = 0, to = 0; column < cells.length - 1; column++, from = to + 1) {
      cells[column] = text.slice(from, (to = text.indexOf(header.dialect.separator, from)));
    }
    cells[cells.length - 1] = text.slice(from);
    return cells;
  }
}

class CsvVector extends TextVector<CsvChunk> {
  value(row: number): string | null | undefined {
    const text = this.text(row);
    return text !== undefined && text === this.nullText ? null : text;
  }

  /** The cell as it is written, also where that is the null text. */
  override text(row: number): string | undefined {
    return this.span(row) ? this.spanText() : this.chunk.cells(row).values[this.chunk.format.columnNamed(this.name)];
  }

  override meansMissing(text: string): boolean {
    return (text === "" && this.chunk.format.emptyIsMissing) || text === this.nullText;
  }
}
