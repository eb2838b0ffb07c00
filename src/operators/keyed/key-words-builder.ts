import { MAX_CHUNK_ROWS } from "../../data/chunk.js";
import type { KeyWords } from "../../data/key-words.js";
import { IntList } from "../../util/growable.js";

/** Gathers the key words of one batch. */
export class KeyWordsBuilder {
  readonly offsets = new Int32Array(MAX_CHUNK_ROWS);
  readonly hashes = new Int32Array(MAX_CHUNK_ROWS);
  private readonly list = new IntList();

  get words(): Int32Array {
    return this.list.items;
  }

  clear(records: number): void {
    this.offsets.fill(0, 0, records);
    this.list.length = 0;
  }

  /** `indexes` has the place in the batch of each of the added rows. */
  add({ words, offsets, hashes }: KeyWords, indexes: Int16Array): void {
    const { list } = this;
    const base = list.length;
    list.reserve(words.length);
    list.items.set(words, base);
    list.length += words.length;
    for (let at = 0; at < indexes.length; at++) {
      this.offsets[indexes[at]] = offsets[at] && base + offsets[at];
      this.hashes[indexes[at]] = hashes[at];
    }
  }
}
