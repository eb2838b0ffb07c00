import type { RecordWatcher } from "../contracts/watch.js";
import { type Batch, BATCH_SIZE, LEFT, nanosAt, RIGHT } from "../data/batch.js";
import { type Chunk, NO_ROW, recordOf, type RowReference } from "../data/chunk.js";
import type { SideLedger } from "../data/ledger.js";
import { prefetchRows } from "../data/prefetch.js";
import { pointAt, readSpilled, SpilledChunk } from "../storage/spilled-chunk.js";
import { grown, IntList } from "../util/growable.js";
import { Arrivals } from "./arrivals.js";

/** Each key has a list of records for each side, numbered so that `list ^ 1` is the other side's. */
export const listOf = (keyId: number, side: number): number => keyId * 2 + side;
export const keyIdOf = (list: number): number => list >> 1;
export const sideOf = (list: number): number => list & 1;

// The bits of a slot's state. Its side is there too, so that the ledger needs no other column.
const FREE = 0;
const UNMATCHED = 1;
const IS_RIGHT = 2;
const TAKEN = 4;
const WAS_MADE = 8;

const FIRST_CAPACITY = 64;
/** From this many records on, a column is copied faster as a block. */
const SHORTEST_BLOCK = 64;

function hasChunks({ values: { length }, rows }: Batch): boolean {
  let bits = NO_ROW;
  for (let index = 0; index < length; index++) bits &= rows[index];
  return bits !== NO_ROW;
}

/**
 * The records that a join holds, as columns, and their entries in the ledger. Joins work on slot numbers alone,
 * and only the step that calls the user's function looks at a value. Slot NONE stands for a missing side.
 * Slots are handed out round a ring, so records that came together lie together in the cache. A batch is taken in at
 * once, a column at a time, and the join then keeps or drops each of its records.
 */
export class HeldRecords {
  values: unknown[] = new Array<unknown>(FIRST_CAPACITY).fill(null);
  rows = new Int16Array(FIRST_CAPACITY).fill(NO_ROW);
  times = new Float64Array(FIRST_CAPACITY).fill(-Infinity);
  nanos = new Int32Array(FIRST_CAPACITY);
  /** False as long as every time has been a whole millisecond. */
  hasNanos = false;
  origins = new Float64Array(FIRST_CAPACITY);
  lists = new Int32Array(FIRST_CAPACITY);
  /** The slot of each record of the last batch. */
  readonly batchSlots = new Int32Array(BATCH_SIZE);
  readonly arrivals = new Arrivals();
  /** The records before this are in a checkpoint, and these two lists hold what has become of them since. */
  readonly saved = this.arrivals.newMark();
  readonly matchedSinceSave = new IntList();
  readonly releasedSinceSave = new IntList();
  onDisk = 0;
  watcher: RecordWatcher | undefined;
  private states = new Uint8Array(FIRST_CAPACITY);
  private gatheredRows = new Int16Array(BATCH_SIZE);
  private hasHadChunks = false;
  private used = 0;
  private lastSlot = 0;
  private readonly released = new IntList();
  private readonly left: SideLedger;
  private readonly right: SideLedger;

  constructor(
    private readonly ledgers: readonly SideLedger[],
    /** True where the user's function gets the records, so that a row that it gets often is replaced by its object. */
    readonly keepsObjects = false,
  ) {
    [this.left, this.right] = ledgers;
  }

  get size(): number {
    return this.used - this.released.length;
  }

  takeIn(batch: Batch, keyIds: Int32Array): void {
    const { length } = batch.values;
    const slots = this.takeSlots(length);
    const { values, lists, states } = this;
    const { values: givenValues, sides } = batch;
    for (let index = 0; index < length; index++) {
      const slot = slots[index];
      const side = sides[index];
      values[slot] = givenValues[index];
      lists[slot] = keyIds[index] * 2 + side;
      states[slot] = TAKEN | (side * IS_RIGHT) | UNMATCHED;
    }
    this.scatter(batch.times, this.times, length);
    this.scatter(batch.origins, this.origins, length);
    this.hasHadChunks ||= hasChunks(batch);
    if (this.hasHadChunks) for (let index = 0; index < length; index++) this.rows[slots[index]] = batch.rows[index];
    this.hasNanos ||= batch.nanos !== undefined;
    for (let index = 0; this.hasNanos && index < length; index++) this.nanos[slots[index]] = nanosAt(batch, index);
    this.arrivals.addAll(slots, length, values.length);
  }

  /** Gives the slot of a record that was taken in. */
  keep(batch: Batch, index: number): number {
    const slot = this.batchSlots[index];
    this.ledgers[batch.sides[index]].held++;
    this.watcher?.held(slot, batch, index);
    return slot;
  }

  /** Counts a run of the last batch's records as received, and keeps them. No watcher hears of it. */
  keepRun({ sides }: Batch, from: number, to: number): void {
    let rights = 0;
    for (let index = from; index < to; index++) rights += sides[index];
    for (let side = LEFT; side <= RIGHT; side++) {
      const count = side === RIGHT ? rights : to - from - rights;
      this.ledgers[side].received += count;
      this.ledgers[side].held += count;
    }
  }

  /** Keeps a record from a checkpoint, whose ledger has counted its match already. */
  keepAgain(batch: Batch, index: number, isMatched: boolean): number {
    const slot = this.keep(batch, index);
    if (isMatched) {
      this.states[slot] &= ~UNMATCHED;
      this.ledgers[batch.sides[index]].held--;
    }
    return slot;
  }

  /** The caller accounts for the record. */
  drop(index: number): void {
    this.released.push(this.batchSlots[index]);
  }

  /** Points a slot at another copy of its record. */
  replace(slot: number, chunk: Chunk, row: number): void {
    this.leaveDisk(slot);
    this.hasHadChunks = true;
    this.values[slot] = chunk;
    this.rows[slot] = row;
    if (chunk instanceof SpilledChunk) this.onDisk++;
  }

  /** The records in the first `length` slots. */
  recordsIn(slots: Int32Array, length: number): unknown[] {
    const { values, rows } = this;
    const records = new Array<unknown>(length);
    for (let at = 0; at < length; at++) records[at] = values[slots[at]];
    if (!this.hasHadChunks) return records;
    // The rows are loaded in a loop of their own, so that the processor waits for many cache misses at once.
    if (length > this.gatheredRows.length) this.gatheredRows = grown(this.gatheredRows, length);
    const { gatheredRows } = this;
    for (let at = 0; at < length; at++) gatheredRows[at] = rows[slots[at]];
    prefetchRows(records, gatheredRows);
    for (let at = 0; at < length; at++) {
      if (gatheredRows[at] === NO_ROW) continue;
      const chunk = records[at] as Chunk;
      // A spilled record that was kept once made would be back in memory.
      records[at] =
        this.keepsObjects && !(chunk instanceof SpilledChunk)
          ? this.materialize(slots[at])
          : chunk.record(gatheredRows[at]);
    }
    return records;
  }

  /** The records in the first `length` slots, with rows left in their chunks. */
  rowsIn(slots: Int32Array, length: number): { values: unknown[]; rows: Int16Array } {
    const values = new Array<unknown>(length);
    const rows = new Int16Array(length);
    for (let at = 0; at < length; at++) values[at] = this.values[slots[at]];
    for (let at = 0; at < length; at++) rows[at] = this.rows[slots[at]];
    if (this.onDisk > 0) readSpilled(values, rows);
    return { values, rows };
  }

  /** As `rowsIn`, for one slot. */
  find(slot: number, into: RowReference): void {
    pointAt(this.values[slot], this.rows[slot], into);
  }

  /** Whether the slot's time is later than the given one. Nanoseconds are loaded only to break a tie. */
  isAfter(slot: number, timeMs: number, nanos: number): boolean {
    const ownMs = this.times[slot];
    return ownMs > timeMs || (ownMs === timeMs && this.nanosIn(slot) > nanos);
  }

  timeOf(slot: number): number {
    return this.times[slot];
  }

  originOf(slot: number): number {
    return this.origins[slot];
  }

  /** As `nanos[slot]`, but it spares a job of whole milliseconds the cache miss. */
  nanosIn(slot: number): number {
    return this.hasNanos ? this.nanos[slot] : 0;
  }

  isMatched(slot: number): boolean {
    return (this.states[slot] & UNMATCHED) === 0;
  }

  markMatched(slot: number): void {
    // This is branchless, since a branch here would be mispredicted half the time.
    const state = this.states[slot];
    const newly = state & UNMATCHED;
    this.states[slot] = state & ~UNMATCHED;
    this.countMatched(newly, newly & (state >> 1));
    if (this.saved.at > 0 && newly === 1 && this.arrivals.isBefore(slot, this.saved)) this.matchedSinceSave.push(slot);
  }

  markKeys(live: Uint8Array): number {
    const { states, lists, values } = this;
    const { length } = values;
    for (let slot = 1; slot < length; slot++) live[lists[slot] >> 1] |= (states[slot] >> 2) & 1;
    return length;
  }

  /** The slot stays readable until `recycle`, for results that name it may not have left yet. */
  release(slot: number): void {
    this.released.push(slot);
    const state = this.states[slot];
    this.countUnmatched(state & UNMATCHED, state & (state >> 1) & UNMATCHED);
  }

  releaseAll({ items, length }: IntList): void {
    const { states } = this;
    let alone = 0;
    let aloneRights = 0;
    for (let at = 0; at < length; at++) {
      const state = states[items[at]];
      alone += state & UNMATCHED;
      aloneRights += state & (state >> 1) & UNMATCHED;
    }
    this.countUnmatched(alone, aloneRights);
    this.released.pushAll(items, 0, length);
  }

  recycle(): void {
    const { released, values, states, arrivals, saved } = this;
    const { items, length } = released;
    this.watcher?.released(items, length);
    for (let at = 0; at < length && this.onDisk > 0; at++) this.leaveDisk(items[at]);
    for (let at = 0; at < length && saved.at > 0; at++) {
      if (arrivals.isBefore(items[at], saved)) this.releasedSinceSave.push(items[at]);
    }
    arrivals.removeAll(items, length);
    for (let at = 0; at < length; at++) {
      values[items[at]] = null;
      states[items[at]] = FREE;
    }
    this.used -= length;
    released.length = 0;
  }

  private countMatched(records: number, rights: number): void {
    const { left, right } = this;
    left.held -= records - rights;
    left.matched += records - rights;
    right.held -= rights;
    right.matched += rights;
  }

  private countUnmatched(records: number, rights: number): void {
    const { left, right } = this;
    left.held -= records - rights;
    left.unmatched += records - rights;
    right.held -= rights;
    right.unmatched += rights;
  }

  private leaveDisk(slot: number): void {
    const chunk = this.values[slot];
    if (this.rows[slot] === NO_ROW || !(chunk instanceof SpilledChunk)) return;
    chunk.extent.release(1);
    this.onDisk--;
  }

  /**
   * Keeps the object only when it is made for the second time. Many records have a single partner, and an object that is
   * held outlives a young collection, which costs more than making it. The slot may have its object already.
   */
  private materialize(slot: number): unknown {
    const record = recordOf(this.values[slot], this.rows[slot]);
    if (this.states[slot] & WAS_MADE) {
      this.values[slot] = record;
      this.rows[slot] = NO_ROW;
    }
    this.states[slot] |= WAS_MADE;
    return record;
  }

  /** Copies a column of the last batch to its slots. Where no older record is in the way, those are one block. */
  private scatter(given: Float64Array, column: Float64Array, length: number): void {
    const slots = this.batchSlots;
    const isBlock = length >= SHORTEST_BLOCK && slots[length - 1] - slots[0] === length - 1;
    if (isBlock) column.set(given.subarray(0, length), slots[0]);
    else for (let index = 0; index < length; index++) column[slots[index]] = given[index];
  }

  private takeSlots(count: number): Int32Array {
    // With a fifth of the ring free, a slot takes five steps to find on average.
    this.used += count;
    if (this.used >= 0.8 * this.values.length) this.grow();
    const { states, batchSlots } = this;
    const capacity = this.values.length;
    let slot = this.lastSlot;
    for (let found = 0; found < count; found += (states[slot] - 1) >>> 31) {
      slot = slot + 1 < capacity ? slot + 1 : 1;
      batchSlots[found] = slot;
    }
    this.lastSlot = slot;
    return batchSlots;
  }

  private grow(): void {
    const { values } = this;
    this.lastSlot = values.length - 1;
    const capacity = Math.ceil(this.used / 0.64);
    while (values.length < capacity) values.push(null);
    if (capacity <= this.times.length) return;
    this.rows = grown(this.rows, capacity).fill(NO_ROW, this.rows.length);
    this.times = grown(this.times, capacity);
    this.nanos = this.hasNanos ? grown(this.nanos, capacity) : new Int32Array(this.times.length);
    this.origins = grown(this.origins, capacity);
    this.lists = grown(this.lists, capacity);
    this.states = grown(this.states, capacity);
  }
}
