import type { RecordWatcher } from "../../../contracts/watch.js";
import { type Batch, batchOf, LEFT, nanosAt, RIGHT, rowsOfChunk } from "../../../data/batch.js";
import { NO_ROW, recordsOf } from "../../../data/chunk.js";
import type { SideLedger } from "../../../data/ledger.js";
import { prefetchRows } from "../../../data/prefetch.js";
import { BlockBuilder } from "../../../storage/block-builder.js";
import { meanRecordBytes, type Memory } from "../../../storage/memory.js";
import { readSpilled, SpilledChunk } from "../../../storage/spilled-chunk.js";
import { grown, NONE } from "../../../util/growable.js";
import { StoredBatch } from "../../sort/stored-batch.js";
import type { MatchedRecords } from "../matches.js";

/** What a held record costs beside itself: its time, its entry in the index and its share of a key. */
export const INDEX_BYTES = 100;
const PAGE_BITS = 6;

/** A batch, whose records have the slots from `first` on. */
export interface Block {
  readonly batch: StoredBatch;
  readonly first: number;
  readonly end: number;
  next: Block | undefined;
}

/**
 * The records of a batch join, and their entries in the ledger. They stay in their batches, and their slots are their
 * numbers in order of arrival. All right records come first, and the last to come are the first to go.
 */
export class BatchRecords implements MatchedRecords {
  hasNanos = false;
  watcher: RecordWatcher | undefined;
  readonly blocks: Block[] = [];
  /** The slot that the next record gets. */
  end = 1;
  private firstLeft = 1;
  /** For each page of slots, the block that has the first of them. */
  private readonly pages: Block[] = [];
  private matched = new Uint8Array(0);
  private bytesInMemory = 0;
  private readonly spilled: SpilledChunk[] = [];
  private readonly builder: BlockBuilder;

  constructor(
    private readonly ledgers: readonly SideLedger[],
    private readonly memory: Memory,
  ) {
    this.builder = new BlockBuilder(memory.codec);
  }

  /** Takes a batch of one side. One that `stays` goes to disk if it must, as with more records of one key than fit. */
  add(given: Batch, stays: boolean): Block {
    const batch = new StoredBatch(stays ? this.withinLimit(given) : given);
    const block = { batch, first: this.end, end: (this.end += batch.length), next: undefined };
    if (this.blocks.length > 0) this.blocks.at(-1)!.next = block;
    this.blocks.push(block);
    while (this.pages.length << PAGE_BITS < block.end) this.pages.push(block);
    if (block.end > this.matched.length) this.matched = grown(this.matched, block.end);
    this.matched.fill(0, block.first, block.end);
    if (given.sides[0] === RIGHT) this.firstLeft = block.end;
    this.hasNanos ||= batch.nanos !== undefined;
    this.ledgers[given.sides[0]].held += batch.length;
    return block;
  }

  /** Lets go of the records from a block's first slot on. No result that names them may be waiting to leave. */
  releaseFrom(first: number): void {
    const { blocks } = this;
    this.watcher?.released(
      new Int32Array(this.end - first).map((_, at) => first + at),
      this.end - first,
    );
    while (blocks.length > 0 && blocks.at(-1)!.first >= first) blocks.pop();
    this.pages.length = first === 1 ? 0 : ((first - 1) >> PAGE_BITS) + 1;
    this.end = first;
    for (const ledger of this.ledgers.slice(0, first === 1 ? 2 : 1)) {
      ledger.unmatched += ledger.held;
      ledger.held = 0;
    }
    if (first > 1) return;
    this.firstLeft = 1;
    for (const { extent, size } of this.spilled.splice(0)) extent.release(size);
    this.memory.allowance(this, (this.bytesInMemory = 0));
  }

  sideOf(slot: number): number {
    return slot < this.firstLeft ? RIGHT : LEFT;
  }

  timeOf(slot: number): number {
    if (slot === NONE) return -Infinity;
    const { batch, first } = this.blockOf(slot);
    return batch.timeAt(slot - first);
  }

  nanosIn(slot: number): number {
    if (slot === NONE || !this.hasNanos) return 0;
    const { batch, first } = this.blockOf(slot);
    return nanosAt(batch, slot - first);
  }

  originOf(slot: number): number {
    if (slot === NONE) return 0;
    const { batch, first } = this.blockOf(slot);
    return batch.originAt(slot - first);
  }

  recordsIn(slots: Int32Array, length: number): unknown[] {
    const found = this.rowsIn(slots, length);
    prefetchRows(found.values, found.rows);
    return recordsOf(found);
  }

  rowsIn(slots: Int32Array, length: number, readsDisk = true): { values: unknown[]; rows: Int16Array } {
    const values = new Array<unknown>(length);
    const rows = new Int16Array(length);
    for (let at = 0; at < length; at++) {
      const slot = slots[at];
      const { batch, first } = this.blockOf(slot);
      values[at] = slot === NONE ? null : batch.valueAt(slot - first);
      rows[at] = slot === NONE ? NO_ROW : batch.rowAt(slot - first);
    }
    if (readsDisk && this.spilled.length > 0) readSpilled(values, rows);
    return { values, rows };
  }

  isMatched(slot: number): boolean {
    return this.matched[slot] === 1;
  }

  markMatched(slot: number): void {
    const newly = 1 - this.matched[slot];
    const ledger = this.ledgers[this.sideOf(slot)];
    this.matched[slot] = 1;
    ledger.held -= newly;
    ledger.matched += newly;
  }

  private blockOf(slot: number): Block {
    let block = this.pages[slot >> PAGE_BITS];
    while (slot >= block.end) block = block.next!;
    return block;
  }

  private withinLimit(batch: Batch): Batch {
    const { builder, memory } = this;
    const { length } = batch.values;
    const bytes = length * meanRecordBytes(batch, false);
    const indexBytes = (this.end + length) * INDEX_BYTES;
    const allowance = memory.allowance(this, indexBytes + this.bytesInMemory);
    if (this.bytesInMemory + bytes <= Math.max(allowance - indexBytes, allowance / 4)) {
      this.bytesInMemory += bytes;
      return batch;
    }
    batch.values.forEach((value, index) => builder.add(value, batch.rows[index]));
    const block = builder.take();
    this.spilled.push(new SpilledChunk(memory.files.append(block.bytes, length), block.starts, memory.cache));
    return batchOf(batch, { ...batch, ...rowsOfChunk(this.spilled.at(-1)!, 0, length) });
  }
}
