import { BATCH_SIZE } from "../data/batch.js";
import { keepLoads } from "../data/prefetch.js";
import { grown, type IntList, NONE } from "../util/growable.js";
import type { HeldRecords } from "./held-records.js";

/** Up to this many slots, an insertion sort is faster than the call of a built-in one. */
const LONGEST_INSERTION_SORT = 16;

/**
 * Numbered sets of held records, as circular linked lists, so that adding a record and uniting two sets are both O(1).
 * A set is sorted only if it gives results.
 */
export class SlotRings {
  /** By ring, its last slot, which links to its first. */
  private lasts = new Int32Array(64);
  private links = new Int32Array(64);
  private readonly gathered = new Int32Array(BATCH_SIZE);

  constructor(private readonly held: HeldRecords) {}

  add(ring: number, slot: number): void {
    if (slot >= this.links.length) this.links = grown(this.links, slot);
    this.links[slot] = slot;
    this.append(ring, slot);
  }

  /** Moves all of one ring's slots to the end of another. */
  move(from: number, to: number): void {
    this.append(to, this.lasts[from]);
    this.clear(from);
  }

  clear(ring: number): void {
    this.lasts[ring] = NONE;
  }

  /** Brings the first and last records of the rings into the cache. */
  prefetch(rings: Int32Array, from: number, to: number): void {
    const { lasts, links, gathered } = this;
    const { held } = this;
    const { lists } = held;
    for (let at = from; at < to; at++) gathered[at - from] = lasts[rings[at]];
    let sum = 0;
    for (let round = 0; round < 2; round++) {
      for (let at = 0; at < to - from; at++) {
        const slot = gathered[at];
        sum ^= lists[slot] ^ +held.isMatched(slot);
        gathered[at] = links[slot];
      }
    }
    keepLoads(sum);
  }

  /** Lists the slots of a ring that has some. */
  read(ring: number, into: IntList): void {
    const { links } = this;
    const last = this.lasts[ring];
    into.length = 0;
    for (let slot = links[last]; slot !== last; slot = links[slot]) into.push(slot);
    into.push(last);
  }

  private append(ring: number, last: number): void {
    if (ring >= this.lasts.length) this.lasts = grown(this.lasts, ring);
    const { lasts, links } = this;
    const before = lasts[ring];
    lasts[ring] = last;
    if (before === NONE) return;
    const first = links[before];
    links[before] = links[last];
    links[last] = first;
  }

  /** Sorts what was read: the lefts and then the rights, each by exact time. Equals keep their order. */
  sort({ items, length }: IntList): void {
    if (length > LONGEST_INSERTION_SORT) {
      return items.set(Array.from(items.subarray(0, length)).sort((a, b) => this.compare(a, b)));
    }
    for (let next = 1; next < length; next++) {
      const slot = items[next];
      let at = next;
      for (; at > 0 && this.compare(items[at - 1], slot) > 0; at--) items[at] = items[at - 1];
      items[at] = slot;
    }
  }

  /** The slots have one key, so their lists differ only by side. */
  private compare(a: number, b: number): number {
    const { held } = this;
    return held.lists[a] - held.lists[b] || held.times[a] - held.times[b] || held.nanosIn(a) - held.nanosIn(b);
  }
}
