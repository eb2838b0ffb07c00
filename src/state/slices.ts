import { firstIndexWhere, IntList } from "../util/growable.js";
import type { WindowGrid } from "../time/window-grid.js";

/** A span of time whose records all belong to the same windows, so that each record is stored once. */
export class Slice {
  readonly startMs: number;
  readonly endMs: number;
  /** The ends of its first and last window. */
  readonly firstEndMs: number;
  readonly lastEndMs: number;
  /** For each record, in order of arrival. */
  readonly slots = new IntList();
  readonly lists = new IntList();
  private slotsByList: Map<number, number[]> | undefined;
  private indexed = 0;

  constructor(
    grid: WindowGrid,
    readonly firstWindow: number,
    readonly lastWindow: number,
  ) {
    this.firstEndMs = grid.endOf(firstWindow);
    this.lastEndMs = grid.endOf(lastWindow);
    this.startMs = Math.max(grid.startOf(lastWindow), grid.endOf(firstWindow - 1));
    this.endMs = Math.min(grid.startOf(lastWindow + 1), this.firstEndMs);
  }

  add(slot: number, list: number): void {
    this.slots.push(slot);
    this.lists.push(list);
  }

  /** Only a record within allowed lateness asks for one key alone, so the index is built on demand. */
  slotsOf(list: number): readonly number[] {
    const slotsByList = (this.slotsByList ??= new Map<number, number[]>());
    for (; this.indexed < this.slots.length; this.indexed++) {
      const [itsList, slot] = [this.lists.items[this.indexed], this.slots.items[this.indexed]];
      const slots = slotsByList.get(itsList);
      if (slots) slots.push(slot);
      else slotsByList.set(itsList, [slot]);
    }
    return slotsByList.get(list) ?? [];
  }
}

/** The slices that hold records, in time order. */
export class Slices {
  private readonly slices: Slice[] = [];
  private start = 0;

  get size(): number {
    return this.slices.length - this.start;
  }

  get first(): Slice | undefined {
    return this.slices.at(this.start);
  }

  at(timeMs: number): Slice | undefined {
    const { slices } = this;
    if (this.size === 0) return undefined;
    // Slices are mostly alike and without gaps, so a division finds the right one with no branch to mispredict.
    const first = slices[this.start];
    const guess = this.start + (((timeMs - first.startMs) / (first.endMs - first.startMs)) >>> 0);
    const isRight = guess < slices.length && timeMs >= slices[guess].startMs && timeMs < slices[guess].endMs;
    return isRight ? slices[guess] : this.search(timeMs);
  }

  private search(timeMs: number): Slice | undefined {
    const { slices } = this;
    // Searches by hand, since this may run for every record and `firstIndexWhere` would allocate a closure.
    let low = this.start;
    let high = slices.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const slice = slices[middle];
      if (timeMs >= slice.endMs) low = middle + 1;
      else if (timeMs < slice.startMs) high = middle;
      else return slice;
    }
    return undefined;
  }

  add(slice: Slice): void {
    const at = firstIndexWhere(this.slices, ({ startMs }) => startMs > slice.startMs, this.start);
    this.slices.splice(at, 0, slice);
  }

  removeFirst(): void {
    if (++this.start * 2 < this.slices.length) return;
    this.slices.splice(0, this.start);
    this.start = 0;
  }

  /** The first window, from the given one on, that holds a record. */
  firstWindowFrom(window: number): number | undefined {
    const slice = this.slices.at(this.indexFrom(window));
    return slice && Math.max(window, slice.firstWindow);
  }

  inWindow(window: number): Slice[] {
    const from = this.indexFrom(window);
    return this.slices.slice(
      from,
      firstIndexWhere(this.slices, ({ firstWindow }) => firstWindow > window, from),
    );
  }

  private indexFrom(window: number): number {
    return firstIndexWhere(this.slices, ({ lastWindow }) => lastWindow >= window, this.start);
  }
}
