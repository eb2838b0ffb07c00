import { type Kernels, kernelsFor, PAGE_BYTES } from "../../kernels/kernels.js";

/** A larger piece is searched a byte at a time. */
const MOST_BYTES = 2 ** 22;

/** A bit for each byte of the piece that is indexed. V8 reads a constant array in a third of the steps. */
const bitmap = new Int32Array(MOST_BYTES / 32);

/**
 * Finds the next structural character, as simdjson calls those that a scanner must look at. In an indexed piece it leaps
 * there, which takes a fifth or more off the scan of a large file.
 */
export class StructuralIndex {
  private readonly isStructural = new Uint8Array(256);
  private indexed: Buffer | undefined = undefined;

  /** The structural characters are these bytes, and all that are less than `below`. */
  constructor(
    private readonly characters: readonly [number, number, number, number],
    private readonly below = 0,
  ) {
    this.isStructural.fill(1, 0, below);
    for (const byte of characters) this.isStructural[byte] = 1;
  }

  /** All instances share one bitmap, so `scan` must not call this again. */
  whileIndexed<T>(bytes: Buffer, scan: () => T): T {
    const kernels = bytes.length <= MOST_BYTES && kernelsFor(bytes);
    for (let from = 0; kernels && from < bytes.length; from += PAGE_BYTES) {
      this.indexPage(kernels, bytes.subarray(from, from + PAGE_BYTES));
      bitmap.set(kernels.marks, from / 32);
    }
    this.indexed = kernels ? bytes : undefined;
    try {
      return scan();
    } finally {
      this.indexed = undefined;
    }
  }

  /** Leaves the page and its bitmap in the kernels' memory. */
  indexPage(kernels: Kernels, page: Buffer): void {
    kernels.text.set(page);
    kernels.mark(page.length, ...this.characters, this.below);
  }

  /** There must be a structural character at or after `from`. */
  next(bytes: Buffer, from: number): number {
    let at = from;
    if (bytes !== this.indexed) {
      while (this.isStructural[bytes[at]] === 0) at++;
      return at;
    }
    for (; ; at = (at | 31) + 1) {
      const bits = bitmap[at >> 5] >> at;
      if (bits !== 0) return at + 31 - Math.clz32(bits ^ (bits - 1));
    }
  }
}
