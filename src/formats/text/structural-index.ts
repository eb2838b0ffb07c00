import { type Kernels, kernelsFor, PAGE_BYTES } from "../../kernels/kernels.js";

/** Any more are searched a byte at a time. */
const MOST_BYTES = 2 ** 22;

/** A bit for each byte of the piece that is marked. V8 reads a constant array in a third of the steps. */
const marks = new Int32Array(MOST_BYTES / 32);

/**
 * Finds the next of the few bytes that a scanner must look at. In a piece that is marked, it leaps there, which takes
 * a fifth or more off the scan of a large file.
 */
export class StructuralIndex {
  private readonly isStop = new Uint8Array(256);
  private marked: Buffer | undefined = undefined;

  /** The stops are these bytes, and all that are less than `below`. */
  constructor(
    private readonly stops: readonly [number, number, number, number],
    private readonly below = 0,
  ) {
    this.isStop.fill(1, 0, below);
    for (const byte of stops) this.isStop[byte] = 1;
  }

  /** All share one set of marks, so `scan` must not call this again. */
  whileMarked<T>(bytes: Buffer, scan: () => T): T {
    const kernels = bytes.length <= MOST_BYTES && kernelsFor(bytes);
    for (let from = 0; kernels && from < bytes.length; from += PAGE_BYTES) {
      this.markPage(kernels, bytes.subarray(from, from + PAGE_BYTES));
      marks.set(kernels.marks, from / 32);
    }
    this.marked = kernels ? bytes : undefined;
    try {
      return scan();
    } finally {
      this.marked = undefined;
    }
  }

  /** Leaves the page and its marks in the kernels' memory. */
  markPage(kernels: Kernels, page: Buffer): void {
    kernels.text.set(page);
    kernels.mark(page.length, ...this.stops, this.below);
  }

  /** There must be a stop at or after `from`. */
  next(bytes: Buffer, from: number): number {
    let at = from;
    if (bytes !== this.marked) {
      while (this.isStop[bytes[at]] === 0) at++;
      return at;
    }
    for (; ; at = (at | 31) + 1) {
      const bits = marks[at >> 5] >> at;
      if (bits !== 0) return at + 31 - Math.clz32(bits ^ (bits - 1));
    }
  }
}
