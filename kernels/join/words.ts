import { KEY_WORDS } from "../../src/kernels/join-layout";
import { KEY_LENGTH_MASK } from "../../src/kernels/text-layout";

/** The word at an index into the whole memory. */
export function word(index: u32): u32 {
  return load<u32>(<usize>index * 4);
}

export function setWord(index: u32, value: u32): void {
  store<u32>(<usize>index * 4, value);
}

/** How many words the key at this index takes, its length included. */
export function keyWordCount(key: u32): u32 {
  return ((word(key) & KEY_LENGTH_MASK) + 7) >> 2;
}

export function nextRecord(record: u32): u32 {
  return (record + KEY_WORDS + keyWordCount(record + KEY_WORDS) + 1) & ~1;
}
