import { grown, IntList, NONE } from "../util/growable.js";

/** A position in the order of arrivals. It stays between the same records when the order is compacted. */
export interface Mark {
  at: number;
}

/** The slots of held records in order of arrival, which is the order in which they are saved and spilled. */
export class Arrivals {
  private readonly order = new IntList();
  /** By slot, its position in the order. A position whose slot names another is a gap. */
  private positions = new Int32Array(64);
  private readonly marks: Mark[] = [];

  get length(): number {
    return this.order.length;
  }

  newMark(): Mark {
    this.marks.push({ at: 0 });
    return this.marks.at(-1)!;
  }

  /** Takes the first `length` slots, which are all below `capacity`. */
  addAll(slots: Int32Array, length: number, capacity: number): void {
    if (capacity > this.positions.length) this.positions = grown(this.positions, capacity);
    const { positions } = this;
    const first = this.order.length;
    for (let at = 0; at < length; at++) positions[slots[at]] = first + at;
    this.order.pushAll(slots, 0, length);
  }

  removeAll(slots: Int32Array, length: number): void {
    const { positions } = this;
    for (let at = 0; at < length; at++) positions[slots[at]] = -1;
  }

  isBefore(slot: number, mark: Mark): boolean {
    return this.positions[slot] < mark.at;
  }

  /** NONE for a gap. */
  slotAt(position: number): number {
    const slot = this.order.items[position];
    return this.positions[slot] === position ? slot : NONE;
  }

  closeGaps(): void {
    const { positions, order } = this;
    const { items } = order;
    let from = 0;
    let to = 0;
    const end = { at: order.length };
    for (const mark of [...this.marks, end].sort((a, b) => a.at - b.at)) {
      for (; from < mark.at; from++) if (positions[items[from]] === from) positions[(items[to] = items[from])] = to++;
      mark.at = to;
    }
    order.length = to;
  }
}
