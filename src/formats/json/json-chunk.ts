import { fieldAt } from "../../util/plain-data.js";
import type { ByteWriter } from "../../util/byte-writer.js";
import { QUOTE } from "../decoder.js";
import { JsonScanner } from "./json-scanner.js";
import { compactJson, leavesOf, parseJsonExactly, textOfValue, valueTextAt } from "../../util/json.js";
import {
  type Cells,
  TextFormat,
  NO_SPAN,
  type RowOptions,
  spanEnd,
  spanStart,
  TextChunk,
  type TextPlace,
} from "../text/text-chunk.js";

export class JsonFormat extends TextFormat {
  /** The names and paths that have been asked for, with their numbers. One scan of a row finds them all. */
  private readonly paths = new Map<string, number>();
  private scanner: JsonScanner | undefined;

  constructor(options: RowOptions) {
    super({ options });
  }

  chunkOf(bytes: Buffer, index: Int32Array): TextChunk {
    return new JsonChunk(this, bytes, index);
  }

  spanOfPath(chunk: TextChunk, row: number, path: string): number {
    const { paths } = this;
    const isNewPath = !paths.has(path);
    if (isNewPath) this.scanner = new JsonScanner([...paths.set(path, paths.size).keys()], true);
    if (this.isNewRow(chunk, row) || isNewPath) this.scanner!.scan(chunk.bytes, chunk.start(row));
    return this.scanner!.spans[paths.get(path)!];
  }
}

class JsonChunk extends TextChunk<JsonFormat> {
  cells(row: number): Cells {
    const leaves = leavesOf(this.text(row));
    return { names: [...leaves.keys()], values: [...leaves.values()], isJson: true };
  }

  cell(row: number, name: string): Cells | undefined {
    const value = valueTextAt(this.text(row), name);
    return value === undefined ? undefined : { names: [name], values: [compactJson(value)], isJson: true };
  }

  findPlainText(row: number, name: string, place: TextPlace): boolean {
    const span = this.format.spanOfPath(this, row, name);
    if (span === NO_SPAN) return false;
    place.from = this.start(row) + spanStart(span);
    place.to = this.start(row) + spanEnd(span);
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
    const { fields, raw } = this.format.options;
    if (!raw) return fieldAt(this.object(row), fields[field]);
    const value = valueTextAt(this.text(row), fields[field]) ?? "null";
    return this.valueOfText(textOfValue(compactJson(value)));
  }

  protected valueOfText(text: string | null): unknown {
    return text === this.format.options.nullText ? null : text;
  }
}
