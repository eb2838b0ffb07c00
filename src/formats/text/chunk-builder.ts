import { ChunkBatch } from "../../contracts/chunk-batch.js";
import { MAX_CHUNK_ROWS } from "../../data/chunk.js";
import { IntList } from "../../util/growable.js";
import type { Decoded } from "../decoder.js";
import type { TextFormat } from "./text-chunk.js";

/** Gathers the rows of one piece of input into chunks. */
export class ChunkBuilder {
  private readonly index = new IntList();
  private rows = 0;
  private firstLine = 0;
  /** Undefined while each row is on the line after the one before. */
  private lines: number[] | undefined = undefined;

  constructor(
    private readonly format: TextFormat,
    private readonly decoded: Decoded<unknown>,
  ) {}

  /** `spans` has one for each field. */
  add(bytes: Buffer, start: number, end: number, isPlain: boolean, spans: Int32Array, line: number): void {
    const { index } = this;
    this.startRows(bytes, 1, line);
    const { items } = index;
    let at = index.length;
    items[at++] = start;
    items[at++] = ((end - start) << 1) | (isPlain ? 1 : 0);
    for (let field = 0; field < spans.length; field++) items[at++] = spans[field];
    index.length = at;
  }

  /** Takes the entries of rows that are one line each, from that line on. They must fit one chunk. */
  addAll(bytes: Buffer, entries: Int32Array, rows: number, line: number): void {
    const { index } = this;
    const length = rows * this.format.stride;
    this.startRows(bytes, rows, line);
    index.items.set(entries.subarray(0, length), index.length);
    index.length += length;
  }

  flush(bytes: Buffer): void {
    if (this.rows === 0) return;
    const chunk = this.format.chunkOf(bytes, this.index.items.slice(0, this.index.length));
    this.decoded.preview(chunk);
    this.decoded.add(new ChunkBatch(chunk, this.lines ?? this.firstLine, undefined, this.format.emptyIsMissing));
    this.lines = undefined;
    this.index.length = this.rows = 0;
  }

  private startRows(bytes: Buffer, count: number, line: number): void {
    if (this.rows + count > MAX_CHUNK_ROWS) this.flush(bytes);
    if (this.rows === 0) this.firstLine = line;
    else if (this.lines || line !== this.firstLine + this.rows) this.addLines(count, line);
    this.rows += count;
    this.index.reserve(count * this.format.stride);
  }

  private addLines(count: number, line: number): void {
    const lines = (this.lines ??= Array.from({ length: this.rows }, (_, row) => this.firstLine + row));
    for (let row = 0; row < count; row++) lines.push(line + row);
  }
}
