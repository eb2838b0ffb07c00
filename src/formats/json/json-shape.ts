import { haveSameBytes } from "../../util/byte-cursor.js";
import { Snippet } from "../../util/byte-writer.js";
import { QUOTE } from "../decoder.js";
import type { TextChunk } from "../text/text-chunk.js";
import { JsonScanner, passSpace } from "./json-scanner.js";

const [OPEN_BRACE, CLOSE_BRACE, COLON] = Buffer.from("{}:");
const scanner = new JsonScanner([]);

/** The text around the leaves of a JSON object. A row that has the same text there has leaves of the same names. */
export class JsonShape {
  /** One more than the leaves. */
  private constructor(private readonly gaps: readonly Snippet[]) {}

  /** Undefined unless the row is an object with so many leaves, none of them empty objects or replaced by a later one. */
  static of(chunk: TextChunk, row: number, leaves: number): JsonShape | undefined {
    const bytes = chunk.bytes.subarray(chunk.start(row), chunk.end(row));
    const gaps: Snippet[] = [];
    let end = 0;
    if (bytes[0] !== OPEN_BRACE) return undefined;
    for (let name = bytes.indexOf(QUOTE); name >= 0;) {
      const value = passSpace(bytes, bytes.indexOf(COLON, scanner.endOfValue(bytes, name)) + 1);
      if (bytes[value] !== OPEN_BRACE) {
        gaps.push(new Snippet(bytes.subarray(end, value)));
        end = scanner.endOfValue(bytes, value);
      } else if (bytes[passSpace(bytes, value + 1)] === CLOSE_BRACE) return undefined;
      name = bytes.indexOf(QUOTE, Math.max(value, end));
    }
    return gaps.length === leaves ? new JsonShape([...gaps, new Snippet(bytes.subarray(end))]) : undefined;
  }

  get leaves(): number {
    return this.gaps.length - 1;
  }

  /** Writes the start and end of each leaf to `bounds`, from `to` on. False if the row has another shape. */
  findLeaves(chunk: TextChunk, row: number, bounds: Int32Array, to: number): boolean {
    const { gaps, leaves } = this;
    const { bytes } = chunk;
    const end = chunk.end(row);
    let at = chunk.start(row);
    for (let leaf = 0; leaf < leaves; leaf++) {
      const gap = gaps[leaf];
      // A gap before a leaf has at least four bytes, as `{"":` has.
      if (at + gap.length >= end || !haveSameBytes(chunk.view, at, gap.view, 0, gap.length)) return false;
      at += gap.length;
      bounds[to + 2 * leaf] = at;
      if (bytes[at] === OPEN_BRACE || (at = scanner.endOfValue(bytes, at)) < 0) return false;
      bounds[to + 2 * leaf + 1] = at;
    }
    const { view, length } = gaps[leaves];
    for (let offset = 0; offset < length; offset++) if (bytes[at + offset] !== view.getUint8(offset)) return false;
    return at + length === end;
  }
}
