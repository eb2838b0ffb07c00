import { BATCH_SIZE } from "../core/batch.js";
import { keepLoads } from "../core/prefetch.js";
import { firstIndexWhere, grown, type IntList, NONE } from "./growable.js";
import type { HeldRecords } from "./held-records.js";

// The longest walk along a list before it gets a shortcut.
const STRIDE = 16;

/** Slots of one list, in order. Those before `start` have been removed. */
interface Shortcuts {
  slots: number[];
  start: number;
}

/**
 * For each key and side, a linked list of held records by time, with equal times in order of arrival.
 * A short list costs no object. A long one gains shortcuts where it is walked, so that a hot key is searched by halves.
 */
export class Timeline {
  private heads = new Int32Array(64);
  private links = new Int32Array(64);
  private readonly firsts = new Int32Array(2 * BATCH_SIZE);
  private readonly shortcuts = new Map<number, Shortcuts>();

  constructor(private readonly held: HeldRecords) {}

  first(list: number): number {
    return list < this.heads.length ? this.heads[list] : NONE;
  }

  next(slot: number): number {
    return this.links[slot];
  }

  /** Brings the first records of the keys' lists into the cache. */
  prefetch(keyIds: Int32Array, length: number): void {
    const { heads, links, firsts } = this;
    const { times } = this.held;
    const lists = heads.length;
    for (let index = 0; index < length; index++) {
      const list = keyIds[index] * 2;
      firsts[index * 2] = list + 1 < lists ? heads[list] : 0;
      firsts[index * 2 + 1] = list + 1 < lists ? heads[list + 1] : 0;
    }
    let sum = 0;
    for (let at = 0; at < length * 2; at++) sum += times[firsts[at]] + links[firsts[at]];
    keepLoads(sum);
  }

  insert(slot: number): void {
    const list = this.held.lists[slot];
    if (list >= this.heads.length) this.heads = grown(this.heads, list);
    if (slot >= this.links.length) this.links = grown(this.links, slot);
    const before = this.heads[list] === NONE ? NONE : this.lastUpTo(list, this.held.times[slot]);
    this.links[slot] = this.after(list, before);
    this.linkAfter(list, before, slot);
  }

  /** The earliest record at or after the time. */
  firstFrom(list: number, timeMs: number): number {
    return this.after(list, this.lastUpTo(list, timeMs - 1));
  }

  /** The latest record at or before the time. */
  lastUpTo(list: number, timeMs: number): number {
    const { links } = this;
    const { times } = this.held;
    let slot = this.first(list);
    if (slot === NONE || times[slot] > timeMs) return NONE;
    for (let steps = 0; links[slot] !== NONE && times[links[slot]] <= timeMs; slot = links[slot]) {
      if (++steps === STRIDE / 2) return this.search(list, timeMs);
    }
    return slot;
  }

  removeFirst(list: number): number {
    const slot = this.heads[list];
    this.heads[list] = this.links[slot];
    if (this.shortcuts.size > 0) this.dropShortcutTo(list, slot);
    return slot;
  }

  /** Removes the slots, which may come in any order, but must be the first of their lists. */
  removeFirsts({ items, length }: IntList): void {
    const { heads, links, firsts } = this;
    const { lists } = this.held;
    for (let from = 0; from < length; from += firsts.length) {
      const count = Math.min(firsts.length, length - from);
      for (let at = 0; at < count; at++) firsts[at] = lists[items[from + at]];
      let sum = 0;
      for (let at = 0; at < count; at++) sum ^= heads[firsts[at]] ^ links[items[from + at]];
      keepLoads(sum);
      for (let at = 0; at < count; at++) this.removeFirst(firsts[at]);
    }
  }

  /** Removes the records within the inclusive bounds, and visits each. */
  removeBetween(list: number, fromMs: number, toMs: number, visit: (slot: number) => void): void {
    const before = this.lastUpTo(list, fromMs - 1);
    const { times } = this.held;
    const first = this.after(list, before);
    let slot = first;
    for (; slot !== NONE && times[slot] <= toMs; slot = this.links[slot]) visit(slot);
    if (slot === first) return;
    this.linkAfter(list, before, slot);
    const shortcuts = this.shortcuts.get(list);
    if (!shortcuts) return;
    const from = this.shortcutAfter(shortcuts, fromMs - 1);
    shortcuts.slots.splice(from, this.shortcutAfter(shortcuts, toMs) - from);
    if (shortcuts.slots.length === shortcuts.start) this.shortcuts.delete(list);
  }

  private after(list: number, slot: number): number {
    return slot === NONE ? this.first(list) : this.links[slot];
  }

  private linkAfter(list: number, before: number, slot: number): void {
    if (before === NONE) this.heads[list] = slot;
    else this.links[before] = slot;
  }

  private shortcutAfter({ slots, start }: Shortcuts, timeMs: number): number {
    const { times } = this.held;
    return firstIndexWhere(slots, (slot) => times[slot] > timeMs, start);
  }

  private search(list: number, timeMs: number): number {
    const { links } = this;
    const { times } = this.held;
    let shortcuts = this.shortcuts.get(list);
    let at = shortcuts ? this.shortcutAfter(shortcuts, timeMs) : 0;
    let slot = shortcuts && at > shortcuts.start ? shortcuts.slots[at - 1] : this.heads[list];
    for (let steps = 0; links[slot] !== NONE && times[links[slot]] <= timeMs; slot = links[slot]) {
      if (++steps % STRIDE !== 0) continue;
      if (!shortcuts) this.shortcuts.set(list, (shortcuts = { slots: [], start: 0 }));
      shortcuts.slots.splice(at++, 0, slot);
    }
    return slot;
  }

  private dropShortcutTo(list: number, slot: number): void {
    const shortcuts = this.shortcuts.get(list);
    if (!shortcuts || shortcuts.slots[shortcuts.start] !== slot) return;
    if (++shortcuts.start === shortcuts.slots.length) this.shortcuts.delete(list);
    else if (shortcuts.start * 2 > shortcuts.slots.length) {
      shortcuts.slots.splice(0, shortcuts.start);
      shortcuts.start = 0;
    }
  }
}
