import { fieldAt } from "../core/plain-data.js";
import type { ByteWriter } from "../storage/byte-writer.js";
import { QUOTE } from "./decoder.js";
import { JsonScanner } from "./json-scanner.js";
import { compactJson, leavesOf, parseJsonExactly, textOfValue, valueTextAt } from "./json-text.js";
import { type Cells, Layout, NO_SPAN, type RowOptions, Table, type TextPlace } from "./table.js";

export class JsonLayout extends Layout {
  /** The members that have been asked for. One scan of a row finds them all. */
  private readonly names: string[] = [];
  private scanner: JsonScanner | undefined;
  private scannedTable: Table | undefined;
  private scannedRow = 0;

  constructor(options: RowOptions) {
    super({ options });
  }

  packOf(bytes: Buffer, index: Int32Array): Table {
    return new JsonTable(this, bytes, index);
  }

  spanOfMember(table: Table, row: number, name: string): number {
    const { names } = this;
    let member = names.indexOf(name);
    if (member < 0) {
      member = names.push(name) - 1;
      this.scanner = new JsonScanner(names, true);
      this.scannedTable = undefined;
    }
    if (table !== this.scannedTable || row !== this.scannedRow) this.scanner!.scan(table.bytes, table.start(row));
    this.scannedTable = table;
    this.scannedRow = row;
    return this.scanner!.spans[member];
  }
}

export class JsonTable extends Table<JsonLayout> {
  cells(row: number): Cells {
    const leaves = leavesOf(this.text(row));
    return { names: [...leaves.keys()], values: [...leaves.values()], isJson: true };
  }

  findText(row: number, name: string, place: TextPlace): boolean {
    const span = this.layout.spanOfMember(this, row, name);
    if (span === NO_SPAN) return false;
    place.from = this.start(row) + (span >> 15);
    place.to = this.start(row) + (span & 0x7fff);
    place.isNumber = this.bytes[place.from - 1] !== QUOTE;
    return true;
  }

  writeJson(row: number, out: ByteWriter): void {
    if (this.isPlain(row)) out.copyText(this.view, this.start(row), this.end(row));
    else out.text(compactJson(this.text(row)));
  }

  text(row: number): string {
    return this.bytes.toString("utf8", this.start(row), this.end(row));
  }

  protected object(row: number): unknown {
    return parseJsonExactly(this.text(row));
  }

  protected findField(row: number, field: number): unknown {
    const { fields, raw } = this.layout.options;
    if (!raw) return fieldAt(this.object(row), fields[field]);
    const value = valueTextAt(this.text(row), fields[field]) ?? "null";
    return this.valueOfText(textOfValue(compactJson(value)));
  }

  protected valueOfText(text: string | null): unknown {
    return text === this.layout.options.nullText ? null : text;
  }
}
