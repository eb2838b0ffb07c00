// A key that is text in a row of a chunk is copied as 32-bit words, and becomes a string only if someone asks for it.
// Making the strings, and collecting them, was a fifth of the time of a join of files.
// In an array of words, a key is a word for its kind and length, and then its bytes, padded with zeros.
import type { TextKernel } from "../kernels/text-kernel.js";
import { COMPOSITE_KEY, KEY_LENGTH_MASK } from "../kernels/text-layout.js";
import { textAt } from "../util/byte-cursor.js";
import { bufferOf, viewOf } from "../util/byte-writer.js";
import { KEY_SEED } from "./keys.js";

/** A key that the job gives by the names of its fields. */
export interface KeyFields {
  readonly parts: readonly { readonly name: string; readonly asText: boolean }[];
  readonly isComposite: boolean;
}

/** The keys of some rows. */
export interface KeyWords {
  readonly words: Int32Array;
  /** By row, where among the words its key starts. It is 0 for a key that is not there, and must be read as a value. */
  readonly offsets: Int32Array;
  readonly hashes: Int32Array;
}

/** How many words a key takes, its length included. */
export function wordCount(words: Int32Array, at: number): number {
  return 1 + (((words[at] & KEY_LENGTH_MASK) + 3) >> 2);
}

/**
 * `spans` is where the kernel has the address and length of each part of each row's key, which have at most `bytes` in
 * all. The arrays are views of the kernel's memory.
 */
export function copyKeys(
  kernel: TextKernel,
  spans: number,
  rows: number,
  parts: number,
  isComposite: boolean,
  bytes: number,
): KeyWords {
  const [offsets, hashes] = [kernel.allocate(4 * rows), kernel.allocate(4 * rows)];
  const words = kernel.allocate(bytes + rows * (4 + 8 * parts));
  const count = kernel.run.copyKeys(spans, rows, parts, isComposite, KEY_SEED, words, offsets, hashes);
  return {
    words: kernel.intsAt(words, count),
    offsets: kernel.intsAt(offsets, rows),
    hashes: kernel.intsAt(hashes, rows),
  };
}

export function wordsEqual(a: Int32Array, aAt: number, b: Int32Array, bAt: number): boolean {
  for (let word = 0, count = wordCount(a, aAt); word < count; word++) if (a[aAt + word] !== b[bAt + word]) return false;
  return true;
}

const scratch = Buffer.alloc(64);
const scratchView = viewOf(scratch);

export function keyOfWords(words: Int32Array, at: number): string | unknown[] {
  const length = words[at];
  if (length >= COMPOSITE_KEY) {
    const parts: unknown[] = [];
    for (let part = at + 1; part < at + wordCount(words, at); part += wordCount(words, part))
      parts.push(keyOfWords(words, part));
    return parts;
  }
  if (length > scratch.length) return bufferOf(words).toString("utf8", 4 * at + 4, 4 * at + 4 + length);
  for (let offset = 0; offset < length; offset += 4) scratchView.setInt32(offset, words[at + 1 + offset / 4], true);
  return textAt(scratch, 0, length);
}
