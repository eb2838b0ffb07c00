import type { Batch } from "../../../data/batch.js";
import { MAX_CHUNK_ROWS } from "../../../data/chunk.js";
import { wordCount } from "../../../data/key-words.js";
import { canonicalKey } from "../../../data/keys.js";
import type { JoinKernel } from "../../../kernels/join-kernel.js";
import { BUCKET_BYTES, BUCKET_KEYS, KEY_HASH, KEY_WORDS, LEFT_OUT, NULL_KEY } from "../../../kernels/join-layout.js";
import { COMPOSITE_KEY, VALUE_KEY } from "../../../kernels/text-layout.js";
import { writeValue } from "../../../storage/values.js";
import { ByteWriter, copyShared } from "../../../util/byte-writer.js";

const FIRST_BUCKETS = 256;
const MOST_LOAD = 0.75;
/** An old table's memory is not given back, so the table grows fourfold up to this size, and only then twofold. */
const LARGE_TABLE = 2 ** 18;
const RECORD_RUN_WORDS = 2 ** 14;
const LONE_SURROGATE = /\p{Surrogate}/u;

/** Writes any key as words that are equal only for equal keys. Text gets the words that it has in a chunk. */
function writeKeyWords(key: unknown, out: ByteWriter): void {
  const start = out.openSized();
  let kind = 0;
  if (typeof key === "string" && !LONE_SURROGATE.test(key)) out.text(key);
  else if (Array.isArray(key)) {
    kind = COMPOSITE_KEY;
    for (const part of key) writeKeyWords(part, out);
  } else {
    kind = VALUE_KEY;
    writeValue(canonicalKey(key), out, "key");
  }
  out.closeSized(start, kind);
  while (out.length % 4 !== 0) out.byte(0);
}

/** Writes the keys that are not in words yet, and gives each its offset. `out` is to follow the word at `base`. */
function writeValueKeys(keys: readonly unknown[], offsets: Int32Array, base: number, out: ByteWriter): void {
  keys.forEach((key, index) => {
    if (key === undefined) return;
    offsets[index] = key === null ? NULL_KEY : base + out.length / 4;
    if (key !== null) writeKeyWords(key, out);
  });
}

/** The distinct keys of a batch join. Each has a list for each side, which is known by a number: see join-layout.ts. */
export class KeyLists {
  /** The stretches of the kernel's words that hold records. The last is still being filled. */
  private readonly runs: { readonly start: number; end: number }[] = [];
  private roomEnd = 0;
  private buckets = 0;
  private readonly valueKeys = new ByteWriter();
  // The addresses of a batch's columns.
  private readonly offsets: number;
  private readonly hashes: number;
  private readonly lists: number;
  private words = 0;
  private wordCapacity = 0;

  /** It takes over all of the kernel's memory. */
  constructor(private readonly kernel: JoinKernel) {
    kernel.clear();
    kernel.run.startKeys();
    [this.offsets, this.hashes, this.lists] = [0, 1, 2].map(() => kernel.allocate(4 * MAX_CHUNK_ROWS));
    this.makeRoom(0, 0);
  }

  get size(): number {
    return this.kernel.run.keyCount();
  }

  get recordRuns(): readonly Readonly<{ start: number; end: number }>[] {
    return this.runs;
  }

  /**
   * Writes the list of each record of a batch of one side, or NONE where it `isLeftOut`. If it `adds`, the records are
   * counted in their lists. Otherwise an unknown key gets empty ones.
   */
  lookUp(batch: Batch, adds: boolean, lists: Int32Array, isLeftOut?: (timeMs: number) => boolean): void {
    const { kernel } = this;
    const { length } = batch.values;
    const { base, count } = this.copyInKeys(batch);
    if (adds) this.makeRoom(length, count);
    const { ints } = kernel;
    ints.set(batch.hashes.subarray(0, length), this.hashes / 4);
    for (let index = 0; isLeftOut && index < length; index++) {
      if (isLeftOut(batch.times[index])) ints[this.offsets / 4 + index] = LEFT_OUT;
    }
    kernel.run.lookUp(length, base, this.offsets, this.hashes, batch.sides[0], adds, this.lists);
    this.runs.at(-1)!.end = kernel.run.recordsEnd();
    lists.set(kernel.intsAt(this.lists, length));
  }

  /** Calls back with each key's left list. It yields where the event loop can be given a turn. */
  *eachKey(visit: (lefts: number) => void): Generator<void> {
    const { run } = this.kernel;
    for (const { start, end } of this.runs) {
      for (let record = start; record < end; record = run.nextRecord(record)) visit(record);
      yield;
    }
  }

  /** The keys of held records, as the columns of a batch. They hold until more are added. */
  keysOf(lists: Int32Array): Pick<Batch, "keyWords" | "keyOffsets" | "hashes"> {
    const { ints } = this.kernel;
    const hashes = lists.map((list) => ints[(list & ~1) + KEY_HASH]);
    return { keyWords: ints, keyOffsets: lists.map((list) => (list & ~1) + KEY_WORDS), hashes };
  }

  /** Writes the offsets and the words. Gives the word that the offsets count from, and how many words there are. */
  private copyInKeys({ keys, keyWords, keyOffsets }: Batch): { base: number; count: number } {
    const { kernel, valueKeys } = this;
    let [first, last] = [0, keys.length - 1];
    while (first <= last && keys[first] !== undefined) first++;
    while (first < last && keys[last] !== undefined) last--;
    // A batch's words ascend with its rows, within an array that may be a whole chunk's.
    const from = first > last ? 1 : keyOffsets[first];
    const to = first > last ? 1 : keyOffsets[last] + wordCount(keyWords, keyOffsets[last]);
    const offsets = kernel.intsAt(this.offsets, keys.length);
    offsets.set(keyOffsets.subarray(0, keys.length));
    writeValueKeys(keys, offsets, to, valueKeys);
    const count = to - from + valueKeys.length / 4;
    if (count > this.wordCapacity) this.words = kernel.allocate(4 * (this.wordCapacity = 2 * count));
    copyShared(keyWords.subarray(from, to), kernel.bytes, this.words);
    kernel.bytes.set(valueKeys.take(), this.words + 4 * (to - from));
    return { base: this.words / 4 - from, count };
  }

  private makeRoom(keys: number, words: number): void {
    const { kernel } = this;
    let { buckets } = this;
    while (this.size + keys >= MOST_LOAD * BUCKET_KEYS * buckets)
      buckets = buckets * (buckets < LARGE_TABLE ? 4 : 2) || FIRST_BUCKETS;
    if (buckets > this.buckets) kernel.run.useTable(kernel.allocate(BUCKET_BYTES * (this.buckets = buckets)), buckets);
    const needed = words + keys * (KEY_WORDS + 2);
    if (this.runs.length > 0 && this.runs.at(-1)!.end + needed <= this.roomEnd) return;
    const length = RECORD_RUN_WORDS + 4 * needed;
    const start = kernel.allocate(4 * length) / 4;
    this.runs.push({ start, end: start });
    this.roomEnd = start + length;
    kernel.run.useRecords(start);
  }
}
