// A key that is ASCII in a row of a chunk is copied as 32-bit words, and becomes a string only if someone asks for it.
// Making the strings, and collecting them, was a fifth of the time of a join of files.
// In an array of words, a key is its length and then its bytes, padded with zeros. A composite key is
// COMPOSITE plus the length of what follows, and then its parts.

import { textAt } from "../util/byte-cursor.js";
import { viewOf } from "../util/byte-writer.js";
import { hashOfLength, mixWord } from "./keys.js";

const LONGEST_TEXT_BYTES = 64;
export const MOST_KEY_WORDS = 40;
export const COMPOSITE = 2 ** 16;

/** How many words a key takes, its length included. */
export function wordCount(words: Int32Array, at: number): number {
  return 1 + (((words[at] & (COMPOSITE - 1)) + 3) >> 2);
}

/**
 * Copies a key and gives its hash, as `hashText` would. Undefined if the bytes are too many or not ASCII. It reads up to
 * three bytes past them.
 */
export function copyAsWords(
  bytes: DataView,
  from: number,
  length: number,
  words: Int32Array,
  at: number,
): number | undefined {
  if (length > LONGEST_TEXT_BYTES) return undefined;
  let hash = hashOfLength(length);
  let all = 0;
  words[at] = length;
  let to = at + 1;
  const end = from + length;
  for (; from + 4 <= end; from += 4) {
    const word = bytes.getInt32(from, true);
    all |= words[to++] = word;
    hash = mixWord(hash, word);
  }
  if (from < end) {
    all |= words[to] = bytes.getInt32(from, true) & ((1 << (8 * (end - from))) - 1);
    hash = mixWord(hash, words[to]);
  }
  return (all & 0x80808080) === 0 ? hash : undefined;
}

export function wordsEqual(a: Int32Array, aAt: number, b: Int32Array, bAt: number): boolean {
  for (let word = 0, count = wordCount(a, aAt); word < count; word++) if (a[aAt + word] !== b[bAt + word]) return false;
  return true;
}

const scratch = Buffer.alloc(LONGEST_TEXT_BYTES);
const scratchView = viewOf(scratch);

export function keyOfWords(words: Int32Array, at: number): string | unknown[] {
  if (words[at] >= COMPOSITE) {
    const parts: unknown[] = [];
    for (let part = at + 1; part < at + wordCount(words, at); part += wordCount(words, part))
      parts.push(keyOfWords(words, part));
    return parts;
  }
  for (let offset = 0; offset < words[at]; offset += 4) scratchView.setInt32(offset, words[at + 1 + offset / 4], true);
  return textAt(scratch, 0, words[at]);
}
