import type { TimeRange } from "../time/exact-time.js";
import { grown, NONE } from "../util/growable.js";
import type { HeldRecords } from "./held-records.js";

const PAGE = 64;
const MOST_CELLS_PER_SLOT = 16;

/**
 * The slots of one long list by exact time, with equal times in order of arrival. They lie in pages, so that a search reads
 * neighbouring memory, where a search along links misses the cache at each step. The pages hold the milliseconds,
 * and the records are asked for their nanoseconds only to break a tie.
 */
export class TimeIndex {
  size = 0;
  private times = new Float64Array(PAGE);
  private slots = new Int32Array(PAGE);
  /** By page: its first cell in use, and the cell after its last. */
  private readonly starts = [0];
  private readonly ends = [0];
  private readonly freePages: number[] = [];
  /** By rank: the pages in time order, and the first time in each but the first. Ranks before `firstRank` are gone. */
  private readonly pages = [0];
  private readonly firstTimes = [-Infinity];
  private firstRank = 0;

  constructor(private readonly held: Pick<HeldRecords, "times" | "nanosIn">) {}

  /** The index never shrinks. Once a removal has made this true, it must be dropped. */
  get isSparse(): boolean {
    return this.size * MOST_CELLS_PER_SLOT <= this.times.length;
  }

  /** The latest slot at or before the time. */
  lastUpTo(timeMs: number, nanos: number): number {
    const page = this.pages[this.rankOf(timeMs, nanos)];
    const cell = this.cellAfter(page, timeMs, nanos);
    return cell > this.starts[page] ? this.slots[cell - 1] : NONE;
  }

  /** Returns the slot before the new one. */
  insert(slot: number): number {
    const timeMs = this.held.times[slot];
    const nanos = this.held.nanosIn(slot);
    let rank = this.rankOf(timeMs, nanos);
    if (this.ends[this.pages[rank]] % PAGE === 0 && this.size > 0) {
      this.makeRoom(rank, timeMs, nanos);
      rank = this.rankOf(timeMs, nanos);
    }
    const { times, slots } = this;
    const page = this.pages[rank];
    const start = this.starts[page];
    let cell = this.ends[page]++;
    for (; cell > start && this.isAfter(cell - 1, timeMs, nanos); cell--) {
      times[cell] = times[cell - 1];
      slots[cell] = slots[cell - 1];
    }
    times[cell] = timeMs;
    slots[cell] = slot;
    this.size++;
    return cell > start ? slots[cell - 1] : NONE;
  }

  removeFirst(): void {
    const page = this.pages[this.firstRank];
    this.size--;
    if (++this.starts[page] < this.ends[page]) return;
    this.freePages.push(page);
    if (++this.firstRank * 2 < this.pages.length) return;
    for (const column of [this.pages, this.firstTimes]) column.splice(0, this.firstRank);
    this.firstRank = 0;
  }

  removeWithin({ fromMs, fromNanos, toMs, toNanos }: TimeRange): void {
    const { pages, firstTimes, starts, ends } = this;
    for (let rank = this.rankOf(toMs, toNanos); rank >= this.firstRank; rank--) {
      const page = pages[rank];
      const from = this.cellAfter(page, fromMs, fromNanos - 1);
      const to = this.cellAfter(page, toMs, toNanos);
      this.move(to, ends[page], from);
      ends[page] -= to - from;
      this.size -= to - from;
      if (from > starts[page]) return;
      if (from < ends[page]) firstTimes[rank] = this.times[from];
      else {
        this.freePages.push(page);
        for (const column of [pages, firstTimes]) column.splice(rank, 1);
      }
    }
  }

  /** The rank of the last page that starts at or before the time, or else the first. */
  private rankOf(timeMs: number, nanos: number): number {
    const { firstTimes } = this;
    let rank = this.firstRank;
    for (let count = firstTimes.length - rank; count > 1; count -= count >> 1) {
      const middle = rank + (count >> 1);
      // This is branchless but for ties, since a branch here would be mispredicted half the time.
      if (firstTimes[middle] !== timeMs) rank += (count >> 1) * +(firstTimes[middle] < timeMs);
      else if (!this.isAfter(this.starts[this.pages[middle]], timeMs, nanos)) rank = middle;
    }
    return rank;
  }

  private cellAfter(page: number, timeMs: number, nanos: number): number {
    const start = this.starts[page];
    let cell = this.ends[page];
    while (cell > start && this.isAfter(cell - 1, timeMs, nanos)) cell--;
    return cell;
  }

  private isAfter(cell: number, timeMs: number, nanos: number): boolean {
    return this.times[cell] > timeMs || (this.times[cell] === timeMs && this.held.nanosIn(this.slots[cell]) > nanos);
  }

  /** Shifts or splits a page whose last cell is in use. */
  private makeRoom(rank: number, timeMs: number, nanos: number): void {
    const { starts, ends } = this;
    const page = this.pages[rank];
    const middle = page * PAGE + PAGE / 2;
    if (starts[page] >= middle) return this.moveToPage(starts[page], ends[page], page);
    // A split in the middle would leave each page half empty when times only rise.
    const isAtEnd = rank === this.pages.length - 1 && !this.isAfter(ends[page] - 1, timeMs, nanos);
    const cut = isAtEnd ? ends[page] - 1 : middle;
    const added = this.freePages.pop() ?? starts.length;
    if (added * PAGE === this.times.length) {
      this.times = grown(this.times, 0);
      this.slots = grown(this.slots, 0);
    }
    this.pages.splice(rank + 1, 0, added);
    this.firstTimes.splice(rank + 1, 0, this.times[cut]);
    this.moveToPage(cut, ends[page], added);
    ends[page] = cut;
  }

  private moveToPage(from: number, end: number, page: number): void {
    this.move(from, end, page * PAGE);
    this.starts[page] = page * PAGE;
    this.ends[page] = page * PAGE + end - from;
  }

  private move(from: number, end: number, to: number): void {
    this.times.copyWithin(to, from, end);
    this.slots.copyWithin(to, from, end);
  }
}
