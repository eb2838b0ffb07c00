import { type ByteWriter, viewOf } from "../util/byte-writer.js";
import { Chunk, type RowFormat } from "./chunk.js";

/** The format of lines that are laid out for these columns. Only CSV has any. */
export class EncodedFormat implements RowFormat {
  /** The same for all formats with these columns. */
  readonly key: string;

  constructor(readonly spec: { readonly kind: "encoded"; readonly columns: readonly string[] | null }) {
    this.key = JSON.stringify(spec.columns);
  }

  /** A stored row is its count of escaped formulas, and then its line after its length. */
  load(bytes: Buffer, starts: Int32Array): EncodedChunk {
    const view = viewOf(bytes);
    const froms = starts.map((start) => start + 8);
    const ends = starts.map((start) => start + 8 + view.getInt32(start + 4, true));
    return new EncodedChunk(
      this,
      bytes,
      froms,
      ends,
      starts.map((start) => view.getInt32(start, true)),
    );
  }
}

/** Results that are already the lines of an output, on their way to the thread that writes it. */
export class EncodedChunk extends Chunk {
  readonly size: number;
  readonly pinnedBytes: number;
  private readonly view: DataView;

  constructor(
    override readonly format: EncodedFormat,
    private readonly bytes: Buffer,
    private readonly starts: Int32Array,
    private readonly ends: Int32Array,
    /** By row. Only their sum means anything. */
    readonly escapedFormulas: Int32Array,
  ) {
    super();
    this.size = starts.length;
    this.pinnedBytes = bytes.length;
    this.view = viewOf(bytes);
  }

  record(row: number): string {
    return this.bytes.toString("utf8", this.starts[row], this.ends[row]);
  }

  byteLength(row: number): number {
    return this.ends[row] - this.starts[row];
  }

  copyLine(row: number, out: ByteWriter): void {
    out.copy(this.view, this.starts[row], this.ends[row]);
  }

  override store(row: number, out: ByteWriter): void {
    out.int32(this.escapedFormulas[row]);
    out.int32(this.byteLength(row));
    this.copyLine(row, out);
  }
}
