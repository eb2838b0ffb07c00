import { textKernel } from "../../kernels/text-kernel.js";
import { haveSameBytes } from "../../util/byte-cursor.js";
import { Snippet } from "../../util/byte-writer.js";
import type { IntList } from "../../util/growable.js";
import type { TextChunk } from "../text/text-chunk.js";

/**
 * Writes the start and end of each leaf of a row after the list's items, but leaves its length. Returns how many leaves
 * there are, or -1 if the row is no object or has an empty one.
 */
export function listLeaves(chunk: TextChunk, row: number, bounds: IntList): number {
  const kernel = textKernel();
  const start = chunk.start(row);
  const text = kernel.copyInLine(chunk.view, start, chunk.end(row));
  // A leaf takes at least five bytes, as `"":1,` does.
  const out = kernel.allocate(2 * chunk.byteLength(row)) / 4;
  const leaves = kernel.run.listJsonLeaves(text, 4 * out);
  bounds.reserve(2 * leaves);
  for (let at = 0; at < 2 * leaves; at++) bounds.items[bounds.length + at] = start + kernel.ints[out + at];
  return leaves;
}

/** The text before each leaf of a JSON object. A row that has the same text there has leaves of the same names. */
export class JsonShape {
  private readonly gaps: Snippet[] = [];

  /** Like `fits`, it takes what `listLeaves` has just listed. */
  constructor(chunk: TextChunk, row: number, { items, length }: IntList, leaves: number) {
    for (let at = length, from = chunk.start(row); at < length + 2 * leaves; from = items[at + 1], at += 2) {
      this.gaps.push(new Snippet(chunk.bytes.subarray(from, items[at])));
    }
  }

  fits(chunk: TextChunk, row: number, { items, length }: IntList, leaves: number): boolean {
    const { gaps } = this;
    if (leaves !== gaps.length) return false;
    for (let leaf = 0, from = chunk.start(row); leaf < leaves; from = items[length + 2 * leaf++ + 1]) {
      const gap = gaps[leaf];
      // A gap has at least four bytes, as `{"":` has.
      if (items[length + 2 * leaf] - from !== gap.length || !haveSameBytes(chunk.view, from, gap.view, 0, gap.length))
        return false;
    }
    return true;
  }
}
