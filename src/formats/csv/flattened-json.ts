// JSON values as the cells of CSV.
import type { ByteWriter } from "../../util/byte-writer.js";
import { IntList } from "../../util/growable.js";
import { compactJson, textOfValue } from "../../util/json.js";
import { BACKSLASH, QUOTE } from "../decoder.js";
import type { JsonChunk } from "../json/json-chunk.js";
import { JsonShape, listLeaves } from "../json/json-shape.js";
import type { CsvStyle } from "./csv-quoting.js";

const [OPEN_BRACKET, LETTER_N] = Buffer.from("[n");
const MOST_SHAPES = 8;

export function cellOfJson(value: string): string {
  return textOfValue(value[0] === "[" ? compactJson(value) : value) ?? "";
}

interface KnownShape {
  readonly shape: JsonShape;
  /** By column. It ends with the last column that the shape has, and is -1 for one that it lacks. */
  readonly leaves: Int32Array;
}

/** Flattens rows that are shaped like an earlier one by copying their bytes, in a tenth of the time that their text takes. */
export class FlattenedJson {
  /** The newest first. */
  private readonly known: KnownShape[] = [];
  // For each result of the batch whose row was found: its shape, and where its leaves' bounds start.
  private found: (KnownShape | undefined)[] = [];
  private readonly starts: number[] = [];
  private readonly bounds = new IntList();

  constructor(private readonly csv: CsvStyle) {}

  startBatch(results: number): void {
    this.found = new Array<undefined>(results);
    this.bounds.length = 0;
  }

  /** `columns` has the column of each of the row's leaves. */
  learn(chunk: JsonChunk, row: number, columns: readonly number[]): void {
    // A name that comes twice has one column for two leaves.
    if (listLeaves(chunk, row, this.bounds) !== columns.length) return;
    const shape = new JsonShape(chunk, row, this.bounds, columns.length);
    const leaves = new Int32Array(columns.reduce((most, column) => Math.max(most, column + 1), 0)).fill(-1);
    for (const [leaf, column] of columns.entries()) leaves[column] = leaf;
    if (this.known.unshift({ shape, leaves }) > MOST_SHAPES) this.known.pop();
  }

  /** False if the row of this result has no known shape. */
  find(chunk: JsonChunk, row: number, result: number): boolean {
    const { bounds } = this;
    const leaves = listLeaves(chunk, row, bounds);
    for (const known of this.known) {
      if (!known.shape.fits(chunk, row, bounds, leaves)) continue;
      this.found[result] = known;
      this.starts[result] = bounds.length;
      bounds.length += 2 * leaves;
      return true;
    }
    return false;
  }

  has(result: number): boolean {
    return this.found[result] !== undefined;
  }

  write({ bytes, view }: JsonChunk, result: number, columns: number, out: ByteWriter): void {
    const { csv } = this;
    const { leaves } = this.found[result]!;
    const bounds = this.bounds.items;
    const separator = csv.separator.charCodeAt(0);
    for (let column = 0; column < columns; column++) {
      if (column > 0) out.byte(separator);
      if (column >= leaves.length || leaves[column] < 0) continue;
      const at = this.starts[result] + 2 * leaves[column];
      const first = bytes[bounds[at]];
      if (first === LETTER_N) continue;
      const quotes = first === QUOTE ? 1 : 0;
      const from = bounds[at] + quotes;
      const to = bounds[at + 1] - quotes;
      if (first !== OPEN_BRACKET && !hasEscape(bytes, from, to) && csv.canCopy(bytes, from, to))
        out.copy(view, from, to);
      else out.text(csv.join([cellOfJson(bytes.toString("utf8", bounds[at], bounds[at + 1]))]));
    }
  }
}

function hasEscape(bytes: Buffer, from: number, to: number): boolean {
  for (let at = from; at < to; at++) if (bytes[at] === BACKSLASH) return true;
  return false;
}
