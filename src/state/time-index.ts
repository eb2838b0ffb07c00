import { grown, NONE } from "../util/growable.js";

const PAGE = 64;
const MOST_CELLS_PER_SLOT = 16;

/**
 * The slots of one long list by time, with equal times in order of arrival. They lie in pages, so that a search reads
 * neighbouring memory, where a search along links misses the cache at each step.
 */
export class TimeIndex {
  size = 0;
  private times = new Float64Array(PAGE);
  private slots = new Int32Array(PAGE);
  /** By page: its first cell in use, and the cell after its last. */
  private readonly starts = [0];
  private readonly ends = [0];
  private readonly freePages: number[] = [];
  /** The pages in time order, and the first time in each but the first. Places before `firstPlace` are gone. */
  private readonly pages = [0];
  private readonly firstTimes = [-Infinity];
  private firstPlace = 0;

  /** It never shrinks. Once a removal has made this true, it must be dropped. */
  get isSparse(): boolean {
    return this.size * MOST_CELLS_PER_SLOT <= this.times.length;
  }

  /** The latest slot at or before the time. */
  lastUpTo(timeMs: number): number {
    const page = this.pages[this.placeOf(timeMs)];
    const cell = this.cellAfter(page, timeMs);
    return cell > this.starts[page] ? this.slots[cell - 1] : NONE;
  }

  /** Returns the slot before the new one. */
  insert(slot: number, timeMs: number): number {
    let place = this.placeOf(timeMs);
    if (this.ends[this.pages[place]] % PAGE === 0 && this.size > 0) {
      this.makeRoom(place, timeMs);
      place = this.placeOf(timeMs);
    }
    const { times, slots } = this;
    const page = this.pages[place];
    const start = this.starts[page];
    let cell = this.ends[page]++;
    for (; cell > start && times[cell - 1] > timeMs; cell--) {
      times[cell] = times[cell - 1];
      slots[cell] = slots[cell - 1];
    }
    times[cell] = timeMs;
    slots[cell] = slot;
    this.size++;
    return cell > start ? slots[cell - 1] : NONE;
  }

  removeFirst(): void {
    const page = this.pages[this.firstPlace];
    this.size--;
    if (++this.starts[page] < this.ends[page]) return;
    this.freePages.push(page);
    if (++this.firstPlace * 2 < this.pages.length) return;
    for (const column of [this.pages, this.firstTimes]) column.splice(0, this.firstPlace);
    this.firstPlace = 0;
  }

  /** The bounds are inclusive. */
  removeBetween(fromMs: number, toMs: number): void {
    const { pages, firstTimes, starts, ends } = this;
    for (let place = this.placeOf(toMs); place >= this.firstPlace; place--) {
      const page = pages[place];
      const from = this.cellAfter(page, fromMs - 1);
      const to = this.cellAfter(page, toMs);
      this.move(to, ends[page], from);
      ends[page] -= to - from;
      this.size -= to - from;
      if (from > starts[page]) return;
      if (from < ends[page]) firstTimes[place] = this.times[from];
      else {
        this.freePages.push(page);
        for (const column of [pages, firstTimes]) column.splice(place, 1);
      }
    }
  }

  /** The place of the last page that starts at or before the time, or else the first. */
  private placeOf(timeMs: number): number {
    const { firstTimes } = this;
    let place = this.firstPlace;
    for (let count = firstTimes.length - place; count > 1; count -= count >> 1) {
      // Arithmetic, since a branch here is mispredicted half the time.
      place += (count >> 1) * +(firstTimes[place + (count >> 1)] <= timeMs);
    }
    return place;
  }

  private cellAfter(page: number, timeMs: number): number {
    const { times } = this;
    const start = this.starts[page];
    let cell = this.ends[page];
    while (cell > start && times[cell - 1] > timeMs) cell--;
    return cell;
  }

  /** For a page whose last cell is in use. */
  private makeRoom(place: number, timeMs: number): void {
    const { starts, ends } = this;
    const page = this.pages[place];
    const middle = page * PAGE + PAGE / 2;
    if (starts[page] >= middle) return this.moveToPage(starts[page], ends[page], page);
    // Rising times would leave each page half empty.
    const isAtEnd = place === this.pages.length - 1 && this.times[ends[page] - 1] <= timeMs;
    const cut = isAtEnd ? ends[page] - 1 : middle;
    const added = this.freePages.pop() ?? starts.length;
    if (added * PAGE === this.times.length) {
      this.times = grown(this.times, 0);
      this.slots = grown(this.slots, 0);
    }
    this.pages.splice(place + 1, 0, added);
    this.firstTimes.splice(place + 1, 0, this.times[cut]);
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
