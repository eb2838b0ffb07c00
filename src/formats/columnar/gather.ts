// Copies the values that some results point at into columns of their own, for an encoder.
import type { Chunk } from "../../data/chunk.js";
import { widthOf } from "../../data/data-type.js";
import type { SideRows } from "../../data/projected-vectors.js";
import { viewOf } from "../../util/byte-writer.js";
import { ColumnData, NULL } from "./column-data.js";
import { TypedChunk, type TypedFormat } from "./typed-chunk.js";

/** The format of a side's rows, if it has any and they are all typed alike. */
export function typedFormatOf({ chunks }: SideRows): TypedFormat | undefined {
  let format: TypedFormat | undefined;
  let last: Chunk | null = null;
  for (let at = 0; at < chunks.length; at++) {
    const chunk = chunks[at];
    if (chunk === last || chunk === null) continue;
    if (!(chunk instanceof TypedChunk)) return undefined;
    if (chunk.format !== (format ??= chunk.format) && chunk.format.key !== format.key) return undefined;
    last = chunk;
  }
  return format;
}

/** Makes one column at a time. Each holds until the next. */
export class Gatherer {
  private bytes = Buffer.allocUnsafeSlow(0);
  private view = viewOf(this.bytes);
  private starts = new Int32Array(0);
  private hasNulls = false;

  /** The side's rows must have this format. A result that lacks the side gets null. */
  gather(side: SideRows, format: TypedFormat, column: number): ColumnData {
    const { length } = side.chunks;
    const width = widthOf(format.spec.fields[column].type);
    if (length > this.starts.length) this.starts = new Int32Array(length);
    this.reserve(0, length * width);
    this.hasNulls = false;
    const chunks = side.chunks as (TypedChunk | null)[];
    const end =
      width === 4 || width === 8
        ? this.copyWords(chunks, side.rows, column, width)
        : this.copyAny(chunks, side.rows, column, width);
    const starts = this.hasNulls || width === 0 ? this.starts.subarray(0, length) : undefined;
    return new ColumnData(length, this.bytes.subarray(0, end), width, starts);
  }

  private copyWords(chunks: (TypedChunk | null)[], rows: Int16Array, column: number, width: number): number {
    const { view, starts } = this;
    let end = 0;
    for (let at = 0; at < chunks.length; at++) {
      const data = chunks[at]?.columns[column];
      const from = data === undefined ? NULL : data.starts === undefined ? rows[at] * width : data.starts[rows[at]];
      starts[at] = from === NULL ? NULL : end;
      if (from === NULL) this.hasNulls = true;
      else {
        view.setInt32(end, data!.view.getInt32(from, true), true);
        if (width === 8) view.setInt32(end + 4, data!.view.getInt32(from + 4, true), true);
        end += width;
      }
    }
    return end;
  }

  private copyAny(chunks: (TypedChunk | null)[], rows: Int16Array, column: number, width: number): number {
    const { starts } = this;
    const prefix = width === 0 ? 4 : 0;
    let end = 0;
    for (let at = 0; at < chunks.length; at++) {
      const data = chunks[at]?.columns[column];
      const start = data === undefined ? NULL : data.starts === undefined ? rows[at] * width : data.starts[rows[at]];
      starts[at] = start === NULL ? NULL : end + prefix;
      if (start === NULL) {
        this.hasNulls = true;
        continue;
      }
      const source = data!.view;
      const from = start - prefix;
      const length = width || 4 + source.getInt32(from, true);
      if (end + length > this.bytes.length) this.reserve(end, length);
      const { view } = this;
      if (length < 4) for (let byte = 0; byte < length; byte++) view.setUint8(end + byte, source.getUint8(from + byte));
      else {
        for (let byte = 0; byte + 4 < length; byte += 4)
          view.setInt32(end + byte, source.getInt32(from + byte, true), true);
        view.setInt32(end + length - 4, source.getInt32(from + length - 4, true), true);
      }
      end += length;
    }
    return end;
  }

  private reserve(used: number, more: number): void {
    if (used + more <= this.bytes.length) return;
    const bytes = Buffer.allocUnsafeSlow(2 * (used + more));
    this.bytes.copy(bytes, 0, 0, used);
    this.view = viewOf((this.bytes = bytes));
  }
}
