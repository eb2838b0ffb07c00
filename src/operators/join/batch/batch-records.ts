import type { RecordWatcher } from "../../../contracts/watch.js";
import { type Batch, batchOf, LEFT, nanosAt, RIGHT, rowsOfChunk } from "../../../data/batch.js";
import { NO_ROW, recordsOf } from "../../../data/chunk.js";
import type { SideLedger } from "../../../data/ledger.js";
import { prefetchRows } from "../../../data/prefetch.js";
import { BlockBuilder } from "../../../storage/block-builder.js";
import { meanRecordBytes, type Memory } from "../../../storage/memory.js";
import { readSpilled, SpilledChunk } from "../../../storage/spilled-chunk.js";
import { grown, NONE } from "../../../util/growable.js";
import type { MatchedRecords } from "../matches.js";
import { Block } from "./block.js";

const PAGE_BITS = 6;

const bytesOf = (batch: Batch): number => batch.values.length * meanRecordBytes(batch, false);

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

  hasRoomFor(batch: Batch, indexBytes: number): boolean {
    return indexBytes + this.bytesInMemory + bytesOf(batch) <= this.memory.budgetBytes;
  }

  /** Takes a batch of one side. One that `stays` goes to disk if it must, as with more records of one key than fit. */
  add(batch: Batch, lists: Int32Array, stays: boolean, indexBytes: number): Block {
    const block = new Block(stays ? this.withinLimit(batch, indexBytes) : batch, this.end, lists, stays);
    this.end = block.end;
    if (this.blocks.length > 0) this.blocks.at(-1)!.next = block;
    this.blocks.push(block);
    while (this.pages.length << PAGE_BITS < block.end) this.pages.push(block);
    if (block.end > this.matched.length) this.matched = grown(this.matched, block.end);
    this.matched.fill(0, block.first, block.end);
    if (block.side === RIGHT) this.firstLeft = block.end;
    this.hasNanos ||= batch.nanos !== undefined;
    this.ledgers[block.side].held += lists.length;
    return block;
  }

  /** Lets go of the records from a block's first slot on. No result that names them may be waiting to leave. */
  releaseFrom(first: number): void {
    this.watcher?.released(
      new Int32Array(this.end - first).map((_, at) => first + at),
      this.end - first,
    );
    for (const ledger of this.ledgers.slice(0, first === 1 ? 2 : 1)) ledger.unmatched += ledger.held;
    this.forgetFrom(first);
  }

  /** The same for records that will come again, and so are neither matched nor unmatched yet. */
  forgetFrom(first: number): void {
    const { blocks } = this;
    while (blocks.length > 0 && blocks.at(-1)!.first >= first) blocks.pop();
    if (blocks.length > 0) blocks.at(-1)!.next = undefined;
    this.pages.length = first === 1 ? 0 : ((first - 1) >> PAGE_BITS) + 1;
    this.end = first;
    for (const ledger of this.ledgers.slice(0, first === 1 ? 2 : 1)) ledger.held = 0;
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
    const { times, first } = this.blockOf(slot);
    return times[slot - first];
  }

  nanosIn(slot: number): number {
    if (slot === NONE || !this.hasNanos) return 0;
    const block = this.blockOf(slot);
    return nanosAt(block, slot - block.first);
  }

  originOf(slot: number): number {
    if (slot === NONE) return 0;
    const block = this.blockOf(slot);
    return block.originAt(slot - block.first);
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
      if (slot === NONE) {
        values[at] = null;
        rows[at] = NO_ROW;
        continue;
      }
      const block = this.blockOf(slot);
      const index = slot - block.first;
      values[at] = block.chunk ?? block.values![index];
      rows[at] = block.chunk ? block.firstRow + index : block.rows![index];
    }
    if (readsDisk && this.spilled.length > 0) readSpilled(values, rows);
    return { values, rows };
  }

  isMatched(slot: number): boolean {
    return this.matched[slot] === 1;
  }

  markMatched(slot: number): void {
    this.count(this.sideOf(slot), 1 - this.matched[slot]);
    this.matched[slot] = 1;
  }

  /** Marks each left record of a block that has partners, and those too if they are given. `ranges` is by record. */
  markRanges({ first }: Block, ranges: Int32Array, rights: Int32Array | undefined): void {
    const { matched } = this;
    let newLefts = 0;
    let newRights = 0;
    for (let at = 0; at < ranges.length; at += 2) {
      const to = ranges[at + 1];
      if (ranges[at] >= to) continue;
      matched[first + (at >> 1)] = 1;
      newLefts++;
      for (let entry = ranges[at]; rights !== undefined && entry < to; entry++) {
        newRights += 1 - matched[rights[entry]];
        matched[rights[entry]] = 1;
      }
    }
    this.count(LEFT, newLefts);
    this.count(RIGHT, newRights);
  }

  blockOf(slot: number): Block {
    let block = this.pages[slot >> PAGE_BITS];
    while (slot >= block.end) block = block.next!;
    return block;
  }

  private count(side: number, newlyMatched: number): void {
    this.ledgers[side].held -= newlyMatched;
    this.ledgers[side].matched += newlyMatched;
  }

  private withinLimit(batch: Batch, indexBytes: number): Batch {
    const { builder, memory } = this;
    const { length } = batch.values;
    const bytes = bytesOf(batch);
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
