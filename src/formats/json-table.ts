import { fieldAt } from "../core/plain-data.js";
import type { ByteWriter } from "../storage/byte-writer.js";
import { compactJson, leavesOf, parseJsonExactly, textOfValue, valueTextAt } from "./json-text.js";
import { type Cells, Layout, type RowOptions, Table } from "./table.js";

export class JsonLayout extends Layout {
  constructor(options: RowOptions) {
    super({ options });
  }

  packOf(bytes: Buffer, index: Int32Array): Table {
    return new JsonTable(this, bytes, index);
  }
}

export class JsonTable extends Table {
  cells(row: number): Cells {
    const leaves = leavesOf(this.text(row));
    return { names: [...leaves.keys()], values: [...leaves.values()], isJson: true };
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
