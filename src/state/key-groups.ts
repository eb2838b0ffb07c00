import { inPieces, PIECE } from "../util/in-pieces.js";
import { grown, IntList } from "../util/growable.js";

// The sides that have a key.
const LEFT_ONLY = 1;
const RIGHT_ONLY = 2;
const BOTH = 3;
/** Clearing this many counts in sequence costs about as much as clearing one at random. */
const KEYS_FILLED_PER_STORE = 32;

/**
 * What one loop has loaded from scattered places, for the next. A store whose address waits for a cache miss can hold up
 * all later loads, so no loop does both.
 */
const loaded = new Int32Array(PIECE);

/** The slots of some records, and their lists. */
export interface Listed {
  readonly slots: IntList;
  readonly lists: IntList;
}

/** Sorts one window's records by key and side. It is a counting sort, so no load waits for an earlier one. */
export class KeyGroups {
  size = 0;
  slots = new Int32Array(64);
  /** Three offsets into `slots` bound a group: its start, its first right and its end, which starts the next. */
  bounds = new Int32Array(2 * this.slots.length);
  keyIds = new Int32Array(64);
  /** By list. All zero between calls. */
  private counts = new Int32Array(64);
  /** By key, a bit for each side that has it. All zero between calls. */
  private sides = new Uint8Array(64);
  private readonly wanted: Listed = { slots: new IntList(), lists: new IntList() };

  /**
   * Keys, and records within a group, keep the order they have in the parts. `keepsAlone` tells by side whether a key
   * that only this side has is wanted. It yields where the event loop can be given a turn.
   */
  *sort(all: readonly Listed[], keyCapacity: number, keepsAlone: readonly boolean[]): Generator<void> {
    const parts = keepsAlone.includes(false) ? [yield* this.filter(all, keyCapacity, keepsAlone)] : all;
    const records = countOf(parts);
    if (this.counts.length < 2 * keyCapacity) this.counts = grown(this.counts, 2 * keyCapacity);
    if (this.slots.length <= records) {
      this.slots = grown(this.slots, records);
      this.keyIds = new Int32Array(this.slots.length);
      this.bounds = new Int32Array(2 * this.slots.length);
    }
    this.size = 0;
    yield* overAll(parts, (part, from, to) => this.count(part, from, to));
    yield* inPieces(this.size, (from, to) => this.layOut(from, to));
    yield* overAll(parts, (part, from, to) => this.scatter(part, from, to));
    yield* inPieces(this.size, (from, to) => this.clearCounts(from, to));
  }

  /** A byte for each key stays in the cache, where the counts do not. */
  private *filter(
    parts: readonly Listed[],
    keyCapacity: number,
    [left, right]: readonly boolean[],
  ): Generator<void, Listed> {
    const { wanted } = this;
    if (this.sides.length < keyCapacity) this.sides = grown(this.sides, keyCapacity);
    for (const list of [wanted.slots, wanted.lists]) {
      list.length = 0;
      list.reserve(countOf(parts) + 1);
    }
    const wantedSides = (1 << BOTH) | (+right << RIGHT_ONLY) | (+left << LEFT_ONLY);
    yield* overAll(parts, (part, from, to) => this.noteSides(part, from, to));
    yield* overAll(parts, (part, from, to) => this.addWanted(part, from, to, wantedSides));
    if (countOf(parts) * KEYS_FILLED_PER_STORE > keyCapacity) this.sides.fill(0);
    else for (const { lists } of parts) for (let at = 0; at < lists.length; at++) this.sides[lists.items[at] >> 1] = 0;
    return wanted;
  }

  private noteSides({ lists: { items } }: Listed, from: number, to: number): void {
    const { sides } = this;
    for (let at = from; at < to; at++) sides[items[at] >> 1] |= 1 << (items[at] & 1);
  }

  /** `wantedSides` has a bit for each value of `sides`. */
  private addWanted(part: Listed, from: number, to: number, wantedSides: number): void {
    const { sides, wanted } = this;
    const slots = part.slots.items;
    const lists = part.lists.items;
    const wantedSlots = wanted.slots.items;
    const wantedLists = wanted.lists.items;
    for (let at = from; at < to; at++) loaded[at - from] = (wantedSides >> sides[lists[at] >> 1]) & 1;
    let { length } = wanted.slots;
    for (let at = from; at < to; at++) {
      const list = lists[at];
      const slot = slots[at];
      const isWanted = loaded[at - from];
      wantedLists[length] = list;
      wantedSlots[length] = slot;
      length += isWanted;
    }
    wanted.slots.length = wanted.lists.length = length;
  }

  private count({ lists: { items } }: Listed, from: number, to: number): void {
    const { counts, keyIds } = this;
    for (let at = from; at < to; at++) {
      const list = items[at];
      // Gives 1 for a new key, without a branch that would be mispredicted.
      loaded[at - from] = ((counts[list]++ | counts[list ^ 1]) - 1) >>> 31;
    }
    let { size } = this;
    for (let at = from; at < to; at++) {
      const isNew = loaded[at - from];
      keyIds[size] = items[at] >> 1;
      size += isNew;
    }
    this.size = size;
  }

  private layOut(from: number, to: number): void {
    const { counts, keyIds, bounds } = this;
    for (let group = from, end = bounds[from * 2]; group < to; group++) {
      const list = keyIds[group] * 2;
      const firstRight = end + counts[list];
      counts[list] = end;
      end = firstRight + counts[list + 1];
      counts[list + 1] = firstRight;
      bounds[group * 2 + 1] = firstRight;
      bounds[group * 2 + 2] = end;
    }
  }

  private scatter(part: Listed, from: number, to: number): void {
    const { counts, slots } = this;
    const { items } = part.slots;
    const lists = part.lists.items;
    for (let at = from; at < to; at++) loaded[at - from] = counts[lists[at]]++;
    for (let at = from; at < to; at++) slots[loaded[at - from]] = items[at];
  }

  private clearCounts(from: number, to: number): void {
    const { counts, keyIds } = this;
    for (let group = from; group < to; group++) counts[keyIds[group] * 2] = counts[keyIds[group] * 2 + 1] = 0;
  }
}

function* overAll(parts: readonly Listed[], work: (part: Listed, from: number, to: number) => void): Generator<void> {
  for (const part of parts) yield* inPieces(part.slots.length, (from, to) => work(part, from, to));
}

function countOf(parts: readonly Listed[]): number {
  return parts.reduce((total, { slots }) => total + slots.length, 0);
}
