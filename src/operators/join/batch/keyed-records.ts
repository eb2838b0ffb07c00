import { type Batch, keyAt } from "../../../data/batch.js";
import { MAX_CHUNK_ROWS } from "../../../data/chunk.js";
import { keyOfWords } from "../../../data/key-words.js";
import type { JoinKernel } from "../../../kernels/join-kernel.js";
import { KEY_WORDS } from "../../../kernels/join-layout.js";
import { MOST_KERNEL_BYTES } from "../../../kernels/kernel.js";
import type { TimeRule } from "../../../plan/time-rule.js";
import { NONE } from "../../../util/growable.js";
import type { BatchRecords } from "./batch-records.js";
import type { HeldBatch } from "./held-batch.js";
import { KeyLists } from "./key-lists.js";

/** What a held record costs beside itself and its key: its place in its chunk, its held batch and the sorted entries. */
const INDEX_BYTES = 48;

/** Takes the batches of a join into its records, with the list that each record's key has. */
export class KeyedRecords {
  readonly keys: KeyLists;
  /** The batch that is probing, and does not stay. */
  private passing: Batch | undefined;
  private readonly passingLists = new Int32Array(MAX_CHUNK_ROWS);
  /** Sliding windows that are shorter than their slide leave gaps, and a record in one meets nothing. */
  private readonly isInGap: ((timeMs: number) => boolean) | undefined;

  constructor(
    readonly records: BatchRecords,
    readonly kernel: JoinKernel,
    { grid, windowsHaveGaps }: TimeRule,
  ) {
    this.keys = new KeyLists(kernel);
    this.isInGap = windowsHaveGaps ? (timeMs) => grid!.firstAt(timeMs) > grid!.lastAt(timeMs) : undefined;
  }

  private get indexBytes(): number {
    return this.kernel.top + this.records.end * INDEX_BYTES;
  }

  /** Whether it can hold this batch too. The hash table may yet double, and must stay within the kernel's reach. */
  hasRoomFor(batch: Batch): boolean {
    const { indexBytes } = this;
    return indexBytes < MOST_KERNEL_BYTES / 2 && this.records.hasRoomFor(batch, indexBytes);
  }

  add(given: Batch, stays: boolean): HeldBatch {
    // No list has the key of a record in a gap, so its held batch must.
    const batch =
      stays && this.isInGap ? { ...given, keys: Array.from(given.keys, (_, at) => keyAt(given, at)) } : given;
    const { length } = batch.values;
    const lists = stays ? new Int32Array(length) : this.passingLists.subarray(0, length);
    this.keys.lookUp(batch, stays, lists, this.isInGap);
    this.passing = stays ? undefined : batch;
    const held = this.records.add(batch, lists, stays, this.indexBytes);
    if (!stays) this.tellWatcher(held, batch);
    return held;
  }

  /** Call once no more records will stay. Until then they might yet have gone to disk, and come back in other slots. */
  tellWatcherOfHeld(): void {
    for (const held of this.records.watcher ? this.records.batches : []) this.tellWatcher(held, this.batchOf(held));
  }

  /** A batch that stays, as it came. */
  batchOf(held: HeldBatch): Batch {
    return held.toBatch(this.keys.keysOf(held.lists));
  }

  /** The keys of the records in the first `length` slots. */
  keysOf(slots: Int32Array, length: number): unknown[] {
    const keys = new Array<unknown>(length);
    for (let at = 0; at < length; at++) keys[at] = this.keyOf(slots[at]);
    return keys;
  }

  keyOf(slot: number): unknown {
    const { first, keys, lists, next } = this.records.batchAt(slot);
    if (this.passing && !next) return keyAt(this.passing, slot - first);
    const key = keys?.[slot - first];
    return key === undefined ? keyOfWords(this.kernel.ints, (lists[slot - first] & ~1) + KEY_WORDS) : key;
  }

  /** Lets go of the batch that did not stay. */
  release(held: HeldBatch): void {
    this.records.releaseFrom(held.first);
    this.passing = undefined;
  }

  private tellWatcher({ first, lists }: HeldBatch, batch: Batch): void {
    const { watcher } = this.records;
    for (let index = 0; watcher && index < lists.length; index++) {
      if (lists[index] === NONE) watcher.passedOver(batch, index);
      else watcher.held(first + index, batch, index);
    }
  }
}
