import { type ByteWriter, Snippet } from "../../util/byte-writer.js";
import { columnOf, type CsvHeader } from "./csv-header.js";
import { CsvScanner } from "./csv-scanner.js";
import { BACKSLASH, QUOTE, SPACE } from "../decoder.js";
import { type Cells, TextFormat, type RowOptions, TextChunk, type TextPlace } from "../text/text-chunk.js";

const [OPEN_BRACE, CLOSE_BRACE, COMMA] = Buffer.from("{},");

export class CsvFormat extends TextFormat {
  readonly scanner: CsvScanner;
  /** For each field, its column. */
  readonly columns: readonly number[];
  /** The header's names, with each field spelt as the job spells it. */
  readonly names: readonly string[];
  /** Copying this gives every row one shape, and makes `__proto__` a field like any other. */
  readonly template: Record<string, string | null>;
  /** For each column, its name as the start of a JSON member. */
  readonly memberStarts: readonly Snippet[];
  private readonly columnsByName = new Map<string, number>();
  /** Apart from the reader's, so that it keeps its row while several of its cells are asked for. */
  private readonly rowScanner: CsvScanner;

  constructor(
    readonly header: CsvHeader,
    options: RowOptions,
  ) {
    super({ options, header });
    this.scanner = new CsvScanner(header.dialect);
    this.rowScanner = new CsvScanner(header.dialect);
    this.columns = options.fields.map((name) => columnOf(header.names, name));
    this.names = header.names.map((name, column) => options.fields[this.columns.indexOf(column)] ?? name);
    this.template = Object.fromEntries(this.names.map((name) => [name, ""]));
    this.memberStarts = header.names.map((name) => new Snippet(`${JSON.stringify(name)}:`));
  }

  chunkOf(bytes: Buffer, index: Int32Array): TextChunk {
    return new CsvChunk(this, bytes, index);
  }

  /** -1 if there is none. */
  columnNamed(name: string): number {
    const { columnsByName } = this;
    return columnsByName.get(name) ?? columnsByName.set(name, columnOf(this.header.names, name)).get(name)!;
  }

  /** The scanner holds the row until the next call. */
  scanned(chunk: TextChunk, row: number): CsvScanner {
    if (this.isNewRow(chunk, row)) this.rowScanner.scan(chunk.bytes, chunk.start(row));
    return this.rowScanner;
  }
}

function needsEscapes(bytes: Buffer, from: number, to: number): boolean {
  for (let at = from; at < to; at++)
    if (bytes[at] < SPACE || bytes[at] === QUOTE || bytes[at] === BACKSLASH) return true;
  return false;
}

class CsvChunk extends TextChunk<CsvFormat> {
  cells(row: number): Cells {
    return { names: this.format.header.names, values: this.format.scanned(this, row).cells(this.bytes), isJson: false };
  }

  cell(row: number, name: string): Cells | undefined {
    const column = this.format.columnNamed(name);
    return column < 0 ? undefined : { names: [name], values: [this.cells(row).values[column]], isJson: false };
  }

  findPlainText(row: number, name: string, place: TextPlace): boolean {
    const column = this.format.columnNamed(name);
    place.isNumber = false;
    return column >= 0 && this.placeCell(this.format.scanned(this, row), column, place);
  }

  writeJson(row: number, out: ByteWriter): void {
    const { bytes, view } = this;
    const { header, memberStarts, options } = this.format;
    const scanner = this.format.scanned(this, row);
    const place = { from: 0, to: 0, isNumber: false };
    let cells: string[] | undefined;
    out.byte(OPEN_BRACE);
    const firstAt = out.length;
    for (let column = 0; column < scanner.count; column++) {
      const isPlain = this.placeCell(scanner, column, place);
      const { from, to } = place;
      if (from === to && header.unnamed[column]) continue;
      if (out.length > firstAt) out.byte(COMMA);
      out.snippet(memberStarts[column]);
      if (!isPlain) {
        cells ??= scanner.cells(bytes);
        out.text(cells[column] === options.nullText ? "null" : JSON.stringify(cells[column]));
        continue;
      }
      out.byte(QUOTE);
      out.copy(view, from, to);
      out.byte(QUOTE);
    }
    out.byte(CLOSE_BRACE);
  }

  protected object(row: number): unknown {
    const { names, header, template, options } = this.format;
    const cells = this.format.scanned(this, row).cells(this.bytes);
    const record = { ...template };
    for (let column = 0; column < names.length; column++) {
      if (header.unnamed[column] && cells[column] === "") delete record[names[column]];
      else record[names[column]] = cells[column] === options.nullText ? null : cells[column];
    }
    return record;
  }

  protected findField(row: number, field: number): unknown {
    return this.valueOfText(this.cells(row).values[this.format.columns[field]]);
  }

  protected valueOfText(text: string): unknown {
    return text === "" || text === this.format.options.nullText ? null : text;
  }

  /** Finds what lies within a cell's quotes. False if that needs escapes, or may be the null text. */
  private placeCell({ bounds, quote }: CsvScanner, column: number, place: TextPlace): boolean {
    const quotes = this.bytes[bounds[column * 2]] === quote ? 1 : 0;
    place.from = bounds[column * 2] + quotes;
    place.to = bounds[column * 2 + 1] - quotes;
    return place.to - place.from !== this.format.nullLength && !needsEscapes(this.bytes, place.from, place.to);
  }
}
