import { BATCH_SIZE } from "../core/batch.js";
import { PackedBatch } from "../core/pack.js";
import type { Decoded } from "./decoder.js";
import type { Layout } from "./table.js";

/** Gathers the rows of one piece of input into tables. */
export class TableBuilder {
  private readonly index: Int32Array;
  private length = 0;
  private rows = 0;
  private firstLine = 0;
  /** Undefined while each row is on the line after the one before. */
  private lines: number[] | undefined = undefined;

  constructor(
    private readonly layout: Layout,
    private readonly decoded: Decoded<unknown>,
  ) {
    this.index = new Int32Array(BATCH_SIZE * layout.stride);
  }

  /** `spans` has one for each field. */
  add(bytes: Buffer, start: number, end: number, isPlain: boolean, spans: Int32Array, line: number): void {
    const { index } = this;
    let at = this.length;
    index[at++] = start;
    index[at++] = ((end - start) << 1) | (isPlain ? 1 : 0);
    for (let field = 0; field < spans.length; field++) index[at++] = spans[field];
    this.length = at;
    if (this.rows === 0) this.firstLine = line;
    else if (this.lines || line !== this.firstLine + this.rows) this.addLine(line);
    if (++this.rows === BATCH_SIZE) this.flush(bytes);
  }

  flush(bytes: Buffer): void {
    if (this.rows === 0) return;
    const table = this.layout.packOf(bytes, this.index.slice(0, this.length));
    this.decoded.onPack?.(table);
    this.decoded.add(new PackedBatch(table, this.lines ?? this.firstLine));
    this.lines = undefined;
    this.length = this.rows = 0;
  }

  private addLine(line: number): void {
    this.lines ??= Array.from({ length: this.rows }, (_, row) => this.firstLine + row);
    this.lines.push(line);
  }
}
