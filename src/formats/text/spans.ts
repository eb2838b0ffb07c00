// Lines of output are put together a column at a time, so that a kernel can copy the rows that lie in its heap.
import { BATCH_SIZE } from "../../data/batch.js";
import { RowHeap } from "../../kernels/row-heap.js";
import { ByteWriter, copyShared } from "../../util/byte-writer.js";
import { grown } from "../../util/growable.js";
import type { TextChunk } from "./text-chunk.js";

/** The kernel writes about this much at a time. */
const OUTPUT_BYTES = 2 ** 18;

let spareHeap: RowHeap | undefined;

/** For rows that lie in no heap. */
export function emptyHeap(): RowHeap {
  return (spareHeap ??= new RowHeap());
}

/** For each result of a batch, some UTF-8 for its line: the input's own bytes, or else what was written to `own`. */
export class Spans {
  readonly own = new ByteWriter();
  /** By result, an address and a length. An address below 0 is the complement of an offset in `own`. */
  private items = new Int32Array(2 * BATCH_SIZE);
  private results = 0;
  private hasPointers = false;
  private isAdopted = false;
  private ownEnd = 0;

  start(results: number): void {
    if (2 * results > this.items.length) this.items = grown(this.items, 2 * results);
    this.items.fill(0, 0, 2 * results);
    this.results = results;
    this.hasPointers = this.isAdopted = false;
    this.ownEnd = this.own.length = 0;
  }

  /** The result's bytes are likely to be in this row, which lies in the heap. */
  point(at: number, { entriesAddress, stride, textAddress }: TextChunk, row: number): void {
    this.items[2 * at] = entriesAddress + 4 * stride * row;
    this.items[2 * at + 1] = textAddress;
    this.hasPointers = true;
  }

  /** Takes the bytes and the spans that a kernel has written for all results. A length of -1 leaves one to `resolve`. */
  adopt(bytes: Uint8Array, items: Int32Array): void {
    this.own.raw(bytes);
    this.ownEnd = bytes.length;
    this.items.set(items);
    this.isAdopted = true;
  }

  /**
   * Finds the bytes of the plain rows that were pointed at, or of their indexed field with this number. It has `write` put
   * those of all other results in `own`. That may return an earlier result with the same bytes instead.
   */
  resolve(heap: RowHeap, field: number, write: (at: number, own: ByteWriter) => number | void): void {
    const { items, results, own, hasPointers, isAdopted } = this;
    if (hasPointers) {
      const address = heap.scratch(8 * results);
      heap.ints.set(items.subarray(0, 2 * results), address / 4);
      const unresolved = heap.run.resolveSpans(address, results, field);
      items.set(heap.intsAt(address, 2 * results));
      if (unresolved === 0) return;
    }
    for (let at = 0; at < results; at++) {
      if ((hasPointers || isAdopted) && items[2 * at + 1] >= 0) continue;
      const same = write(at, own);
      if (same === undefined) this.takeOwn(at);
      else [items[2 * at], items[2 * at + 1]] = [items[2 * same], items[2 * same + 1]];
    }
  }

  /** Gives this text to each result that has none. */
  fillEmpty(text: string): void {
    for (let at = 0; at < this.results; at++) {
      if (this.items[2 * at + 1] > 0) continue;
      this.own.text(text);
      this.takeOwn(at);
    }
  }

  /** Puts the spans at one address of the heap, and `own` at another. Returns the length of that. */
  copyInto(heap: RowHeap, spansAt: number, ownAt: number): number {
    const { items, results, own } = this;
    const { length } = own;
    for (let at = 0; at < 2 * results; at += 2) if (items[at] < 0) items[at] = ownAt + ~items[at];
    heap.ints.set(items.subarray(0, 2 * results), spansAt / 4);
    copyShared(own.take(), heap.bytes, ownAt);
    return length;
  }

  get longest(): number {
    let longest = 0;
    for (let at = 1; at < 2 * this.results; at += 2) if (this.items[at] > longest) longest = this.items[at];
    return longest;
  }

  private takeOwn(at: number): void {
    this.items[2 * at] = ~this.ownEnd;
    this.items[2 * at + 1] = this.own.length - this.ownEnd;
    this.ownEnd = this.own.length;
  }
}

/** Writes a line for each result, with its spans between separators. If asked, it notes in `ends` where each ends. */
export function writeLines(
  heap: RowHeap,
  columns: readonly Spans[],
  results: number,
  separator: number,
  out: ByteWriter,
  ends?: Int32Array,
): void {
  const step = 8 * results;
  const ownBytes = columns.reduce((total, { own }) => total + own.length, 0);
  const outputBytes = columns.reduce((total, { longest }) => total + longest + 1, OUTPUT_BYTES);
  const spansAt = heap.scratch(step * (columns.length + 1) + ownBytes + outputBytes);
  const endsAt = spansAt + step * columns.length;
  let outputAt = endsAt + step;
  for (const [column, spans] of columns.entries()) outputAt += spans.copyInto(heap, spansAt + step * column, outputAt);
  for (let done = 0; done < results;) {
    const rest = results - done;
    const lines = heap.run.writeLines(
      spansAt + 8 * done,
      rest,
      columns.length,
      step,
      separator,
      outputAt,
      outputAt + outputBytes,
      endsAt,
    );
    const lineEnds = heap.intsAt(endsAt, lines);
    for (let line = 0; ends && line < lines; line++) ends[done + line] = out.length + lineEnds[line];
    out.shared(heap.bytes.subarray(outputAt, outputAt + lineEnds[lines - 1]));
    done += lines;
  }
}
