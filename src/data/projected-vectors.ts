import { isoTime } from "../time/iso-time.js";
import type { TimeReader } from "../time/parse-time.js";
import type { TimeWindow } from "../time/window-grid.js";
import { type ByteWriter, viewOf } from "../util/byte-writer.js";
import { type Chunk, NO_ROW, ObjectChunk } from "./chunk.js";
import type { Field } from "./schema.js";
import { Vector } from "./vector.js";

/** One side of a chunk's results. A result that lacks the side has null. */
export interface SideRows {
  readonly chunks: readonly (Chunk | null)[];
  readonly rows: Int16Array;
}

/** Takes over both arrays. A record that is a value of its own becomes a row of an ObjectChunk. */
export function sideRowsOf(values: unknown[], rows: Int16Array): SideRows {
  let objects: ObjectChunk | undefined;
  for (let at = rows.indexOf(NO_ROW); at >= 0 && at < values.length; at++) {
    if (rows[at] !== NO_ROW || values[at] === null) continue;
    objects ??= new ObjectChunk(values.slice());
    values[at] = objects;
    rows[at] = at;
  }
  return { chunks: values as (Chunk | null)[], rows };
}

/** A field of one side, gathered from the chunks that its rows lie in. It is null where the side or field is missing. */
export class TakenVector extends Vector {
  private last: Vector | undefined;

  constructor(
    readonly side: SideRows,
    readonly field: Field,
  ) {
    super();
  }

  /** The vector that has the row's value, at `side.rows[row]`. */
  sourceOf(row: number): Vector | undefined {
    return (this.last = this.side.chunks[row]?.vector(this.field));
  }

  value(row: number): unknown {
    return this.sourceOf(row)?.value(this.side.rows[row]) ?? null;
  }

  override json(row: number): string {
    return this.sourceOf(row)?.json(this.side.rows[row]) ?? "null";
  }

  override writeJson(row: number, out: ByteWriter): void {
    const source = this.sourceOf(row);
    if (source) source.writeJson(this.side.rows[row], out);
    else out.text("null");
  }

  override text(row: number): string | null {
    return this.sourceOf(row)?.text(this.side.rows[row]) ?? null;
  }

  override span(row: number): boolean {
    const source = this.sourceOf(row);
    if (!source?.span(this.side.rows[row])) return false;
    this.bytes = source.bytes;
    this.view = source.view;
    this.from = source.from;
    this.to = source.to;
    this.isNumber = source.isNumber;
    return true;
  }

  override meansMissing(text: string): boolean {
    return this.last?.meansMissing(text) ?? false;
  }

  override time(row: number, reader: TimeReader): number {
    return this.sourceOf(row)?.time(this.side.rows[row], reader) ?? reader.read(null);
  }
}

// Room for an edge's text, which holds until the next is asked for.
const edgeBytes = Buffer.alloc(32);
const edgeView = viewOf(edgeBytes);

/** An edge of each result's window: epoch milliseconds in a record, and ISO 8601 in text. */
export class WindowVector extends Vector {
  constructor(
    private readonly windows: readonly TimeWindow[],
    private readonly edge: keyof TimeWindow,
  ) {
    super();
  }

  value(row: number): number {
    return this.windows[row][this.edge];
  }

  override json(row: number): string {
    return `"${isoTime(this.value(row))}"`;
  }

  override span(row: number): boolean {
    this.bytes = edgeBytes;
    this.view = edgeView;
    this.to = edgeBytes.write(isoTime(this.value(row)), "latin1");
    return true;
  }
}
