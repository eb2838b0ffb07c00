import { OPEN_SCHEMA } from "../../data/schema.js";
import type { Vector } from "../../data/vector.js";
import type { ByteWriter } from "../../util/byte-writer.js";
import { compactJson, parseJsonExactly, valueTextAt } from "../../util/json.js";
import { fieldAt } from "../../util/plain-data.js";
import { QUOTE } from "../decoder.js";
import { type RowOptions, TextChunk, TextFormat, TextVector } from "../text/text-chunk.js";
import { JsonScanner } from "./json-scanner.js";

export class JsonFormat extends TextFormat {
  readonly schema = OPEN_SCHEMA;
  readonly emptyIsMissing = false;
  /** The paths beyond the index that have been asked for, with their numbers. One scan of a row finds them all. */
  private readonly paths = new Map<string, number>();
  private scanner: JsonScanner | undefined;

  constructor(options: RowOptions) {
    super({ options });
  }

  chunkOf(bytes: Buffer, index: Int32Array): JsonChunk {
    return new JsonChunk(this, bytes, index);
  }

  spanOfPath(chunk: JsonChunk, row: number, path: string): number {
    const { paths } = this;
    const isNewPath = !paths.has(path);
    if (isNewPath) this.scanner = new JsonScanner([...paths.set(path, paths.size).keys()]);
    if (this.isNewRow(chunk, row) || isNewPath) this.scanner!.scan(chunk.bytes, chunk.start(row));
    return this.scanner!.spans[paths.get(path)!];
  }
}

export class JsonChunk extends TextChunk<JsonFormat> {
  record(row: number): unknown {
    return parseJsonExactly(this.line(row));
  }

  line(row: number): string {
    return this.bytes.toString("utf8", this.start(row), this.end(row));
  }

  findSpan(row: number, name: string): number {
    return this.format.spanOfPath(this, row, name);
  }

  override json(row: number): string {
    return this.isPlain(row) ? this.line(row) : compactJson(this.line(row));
  }

  override writeJson(row: number, out: ByteWriter): void {
    if (this.isPlain(row)) this.copyRow(row, out);
    else out.text(this.json(row));
  }

  protected override newVector(name: string): Vector {
    return new JsonVector(this, name);
  }
}

class JsonVector extends TextVector<JsonChunk> {
  value(row: number): unknown {
    if (!this.span(row)) return fieldAt(this.chunk.record(row), this.name);
    return this.isNumber ? parseJsonExactly(this.spanText()) : this.spanText();
  }

  override json(row: number): string | undefined {
    const written = valueTextAt(this.chunk.line(row), this.name);
    // Only the record can follow a path into an array, such as `items.0`.
    return written === undefined ? super.json(row) : compactJson(written);
  }

  override text(row: number): string | null | undefined {
    return this.span(row) ? this.spanText() : super.text(row);
  }

  override span(row: number): boolean {
    if (!super.span(row)) return false;
    this.isNumber = this.bytes[this.from - 1] !== QUOTE;
    return true;
  }

  override meansMissing(text: string): boolean {
    return text === this.nullText;
  }
}
