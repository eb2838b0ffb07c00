import { type Batch, BATCH_SIZE } from "../core/batch.js";
import { textOfWords, wordCount, wordsEqual } from "../core/key-words.js";
import { keysEqual } from "../core/keys.js";
import { keepLoads } from "../core/prefetch.js";
import { grown, IntList, NONE } from "./growable.js";

/** Sets `live[id]` to 1 for each key that has state, and returns how many places it had to look at. */
export type MarkKeys = (live: Uint8Array) => number;

// From this length on, V8 keeps a part of a string as a view that holds the whole text in memory.
const SHORTEST_VIEW = 13;

function idIfSameHash(entry: number, hash: number, mask: number): number {
  const difference = (entry ^ hash) & ~mask;
  return entry & mask & ~((difference | -difference) >> 31);
}

/**
 * Gives each key a small integer id, so that all other state can live in typed arrays. A Map cannot do this job: it
 * compares composite keys by identity. Uses are not counted. When the ids run out, those without state are swept up.
 */
export class KeyTable {
  /** The ids of the last batch given to `lookUp`. They hold at least until the next. */
  readonly ids = new Int32Array(BATCH_SIZE);
  /** Undefined for a key that is only in words so far. */
  private readonly keys: unknown[] = [null];
  private hashes = new Int32Array(1);
  /** For a key that came in words, where in `words` those are. Otherwise NONE. */
  private wordPlaces = new Int32Array(1);
  private words = new IntList();
  private spareWords = new IntList();
  /** Open addressing. An entry is an id, with the bits of the hash that its place does not show above it. */
  private table = new Int32Array(1);
  private readonly free = new IntList();

  constructor(
    private readonly mark: MarkKeys,
    /** Marks keys that have no state, but must keep their ids for now. */
    private readonly markKept?: (live: Uint8Array) => void,
  ) {}

  /** Every id is below this. */
  get capacity(): number {
    return this.keys.length;
  }

  keyOf(id: number): unknown {
    const key = this.keys[id];
    return key === undefined ? (this.keys[id] = textOfWords(this.words.items, this.wordPlaces[id])) : key;
  }

  /** For the first `length` ids. */
  keysOf(ids: Int32Array, length: number): unknown[] {
    const keys = new Array<unknown>(length);
    for (let at = 0; at < length; at++) keys[at] = this.keyOf(ids[at]);
    return keys;
  }

  isNull(id: number): boolean {
    return this.keys[id] === null;
  }

  /** For reports, since it looks at all state. */
  countLive(): number {
    const live = new Uint8Array(this.capacity);
    this.mark(live);
    return live.reduce((count, flag) => count + flag, 0);
  }

  /** For a single key. The ids that were given before hold only if their keys have state. */
  idOf(key: unknown, hash: number): number {
    if (this.free.length === 0) this.sweep();
    return this.findOrAdd(key, hash);
  }

  /** Fills `ids`. A null key gets a new id each time, and so meets nothing. */
  lookUp({ keys, hashes, keyWords }: Pick<Batch, "keys" | "hashes" | "keyWords">): void {
    if (this.free.length < keys.length) this.sweep();
    const { ids, keys: known } = this;
    const { length } = keys;
    this.guessIds(hashes, length);
    if (length > 0 && keys[0] === undefined) this.prefetchWords(length);
    else this.prefetchKeys(length);
    for (let index = 0; index < length; index++) {
      const key = keys[index];
      if (key === undefined) ids[index] = this.findOrAddWords(keyWords, keyWords[index], hashes[index]);
      else if (ids[index] === 0 || known[ids[index]] !== key) ids[index] = this.findOrAdd(key, hashes[index]);
    }
  }

  /** Takes the id at each hash's first or second place, if its bits agree. No branch keeps a load waiting for another. */
  private guessIds(hashes: Int32Array, length: number): void {
    const { ids, table } = this;
    const mask = table.length - 1;
    for (let index = 0; index < length; index++) ids[index] = table[hashes[index] & mask];
    for (let index = 0; index < length; index++) {
      const hash = hashes[index];
      const first = idIfSameHash(ids[index], hash, mask);
      ids[index] = first | (idIfSameHash(table[(hash + 1) & mask], hash, mask) & ((first - 1) >> 31));
    }
  }

  private prefetchKeys(length: number): void {
    const { ids, keys } = this;
    let strings = 0;
    for (let index = 0; index < length; index++) strings += +(typeof keys[ids[index]] === "string");
    keepLoads(strings);
  }

  private prefetchWords(length: number): void {
    const { ids, wordPlaces } = this;
    const words = this.words.items;
    let sum = 0;
    for (let index = 0; index < length; index++) sum ^= words[wordPlaces[ids[index]]];
    keepLoads(sum);
  }

  private findOrAdd(key: unknown, hash: number): number {
    const { table, keys } = this;
    const mask = table.length - 1;
    let place = hash & mask;
    for (; key !== null && table[place] !== NONE; place = (place + 1) & mask) {
      const id = table[place] & mask;
      if (((table[place] ^ hash) & ~mask) !== 0 || !keysEqual(this.keyOf(id), key)) continue;
      // Its parts may be views too. Keeping the newest lets older text be collected.
      if (typeof key === "object") keys[id] = key;
      return id;
    }
    return this.add(typeof key === "string" && key.length >= SHORTEST_VIEW ? ` ${key}`.slice(1) : key, hash, place);
  }

  private findOrAddWords(words: Int32Array, at: number, hash: number): number {
    const { table, wordPlaces } = this;
    const mask = table.length - 1;
    let place = hash & mask;
    for (; table[place] !== NONE; place = (place + 1) & mask) {
      if (((table[place] ^ hash) & ~mask) !== 0) continue;
      const id = table[place] & mask;
      if (
        wordPlaces[id] === NONE
          ? this.keys[id] === textOfWords(words, at)
          : wordsEqual(words, at, this.words.items, wordPlaces[id])
      )
        return id;
    }
    const id = this.add(undefined, hash, place);
    this.keepWords(id, words, at);
    return id;
  }

  private add(key: unknown, hash: number, place: number): number {
    const id = this.free.items[--this.free.length];
    this.keys[id] = key;
    this.hashes[id] = hash;
    if (key !== null) this.table[place] = (hash & -this.table.length) | id;
    return id;
  }

  private keepWords(id: number, words: Int32Array, at: number): void {
    this.wordPlaces[id] = this.words.length;
    this.words.pushAll(words, at, at + wordCount(words, at));
  }

  private sweep(): void {
    const { keys, free } = this;
    const live = new Uint8Array(keys.length);
    const work = this.mark(live);
    this.markKept?.(live);
    let liveCount = 0;
    for (let id = 1; id < live.length; id++) liveCount += live[id];
    // Enough free ids that the next sweep is paid for by the keys that come before it.
    const capacity = 2 * liveCount + Math.ceil(work / 8) + 2 * BATCH_SIZE;
    while (keys.length < capacity) keys.push(null);
    if (this.hashes.length < keys.length) {
      this.hashes = grown(this.hashes, keys.length);
      this.wordPlaces = grown(this.wordPlaces, keys.length);
    }
    const size = 2 ** Math.ceil(Math.log2(keys.length * 1.5));
    this.table = size === this.table.length ? this.table.fill(NONE) : new Int32Array(size);
    const { wordPlaces } = this;
    const oldWords = this.words.items;
    [this.words, this.spareWords] = [this.spareWords, this.words];
    // No key's place is NONE.
    this.words.length = 1;
    free.length = 0;
    for (let id = keys.length - 1; id > NONE; id--) {
      if (id < live.length && live[id] === 1) {
        this.link(id);
        if (wordPlaces[id] !== NONE) this.keepWords(id, oldWords, wordPlaces[id]);
      } else {
        keys[id] = null;
        wordPlaces[id] = NONE;
        free.push(id);
      }
    }
  }

  private link(id: number): void {
    if (this.keys[id] === null) return;
    const { table } = this;
    const mask = table.length - 1;
    let place = this.hashes[id] & mask;
    while (table[place] !== NONE) place = (place + 1) & mask;
    table[place] = (this.hashes[id] & ~mask) | id;
  }
}
