import { readFileSync } from "node:fs";

/** The part of WebAssembly that is used here. TypeScript declares it only for browsers. */
declare const WebAssembly: {
  Module: new (bytes: Buffer) => object;
  Instance: new (module: object) => { exports: { memory: { buffer: ArrayBuffer }; mark: Kernel["mark"] } };
};

interface Kernel {
  readonly text: Uint8Array;
  readonly bits: Int32Array;
  readonly mark: (length: number, a: number, b: number, c: number, d: number, below: number) => void;
}

const PAGE_BYTES = 2 ** 16;
/** So that a small job does not wait for the kernel to load. */
const LEAST_BYTES = 2 ** 14;
const MOST_BYTES = 2 ** 22;

/** A bit for each byte of the piece that is marked. V8 reads a constant array in a third of the steps. */
export const MARKS = new Int32Array(MOST_BYTES / 32);

let kernel: Kernel | null | undefined;

/** Null where WebAssembly cannot run, as under --jitless or a limit on virtual memory. */
function loadKernel(): Kernel | null {
  const code = readFileSync(new URL("../formats/mark-stops.wasm", import.meta.url));
  try {
    const { memory, mark } = new WebAssembly.Instance(new WebAssembly.Module(code)).exports;
    return {
      text: new Uint8Array(memory.buffer, 0, PAGE_BYTES),
      bits: new Int32Array(memory.buffer, PAGE_BYTES, PAGE_BYTES / 32),
      mark,
    };
  } catch {
    return null;
  }
}

export function firstBit(bits: number): number {
  return 31 - Math.clz32(bits ^ (bits - 1));
}

/**
 * Finds the next of the few bytes that a scanner must look at. In a piece that is marked, it leaps there, which takes
 * a fifth or more off the scan of a large file.
 */
export class Stops {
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
    if (bytes.length >= LEAST_BYTES && bytes.length <= MOST_BYTES) this.mark(bytes);
    try {
      return scan();
    } finally {
      this.marked = undefined;
    }
  }

  areMarkedIn(bytes: Buffer): boolean {
    return bytes === this.marked;
  }

  /** There must be a stop at or after `from`. */
  next(bytes: Buffer, from: number): number {
    let at = from;
    if (bytes !== this.marked) {
      while (this.isStop[bytes[at]] === 0) at++;
      return at;
    }
    for (; ; at = (at | 31) + 1) {
      const bits = MARKS[at >> 5] >> at;
      if (bits !== 0) return at + firstBit(bits);
    }
  }

  private mark(bytes: Buffer): void {
    if (kernel === undefined) kernel = loadKernel();
    if (!kernel) return;
    for (let from = 0; from < bytes.length; from += PAGE_BYTES) {
      const page = bytes.subarray(from, from + PAGE_BYTES);
      kernel.text.set(page);
      kernel.mark(page.length, ...this.stops, this.below);
      MARKS.set(kernel.bits, from / 32);
    }
    this.marked = bytes;
  }
}
