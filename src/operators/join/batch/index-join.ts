import { type Batch, LEFT, RIGHT } from "../../../data/batch.js";
import type { TimeRule } from "../../../plan/time-rule.js";
import { type HeldRecords, keyIdOf, sideOf } from "../../../state/held-records.js";
import { type TimeWindow, windowIn } from "../../../time/window-grid.js";
import { IntList } from "../../../util/growable.js";
import { inPieces } from "../../../util/in-pieces.js";
import type { KeyedScope } from "../../keyed/scope.js";
import type { Matches } from "../matches.js";
import { findSessions } from "./find-sessions.js";
import { PartnerIndex } from "./partner-index.js";

/**
 * Joins records that fit in memory. It holds and indexes the right side, and probes the index with each left record, so
 * the results come in the left side's order. A kind of join is only the range of times that a left record asks for.
 * Each method yields where `matches` should be flushed.
 */
export class IndexJoin {
  private readonly records: HeldRecords;
  /** The slots that are held, in order of arrival. */
  private readonly held = new IntList();
  private index: PartnerIndex | undefined;

  /** By slot, in a session join. */
  private sessions: TimeWindow[] = [];
  private lastWindow: TimeWindow = { start: 0, end: 0 };
  /**
   * In a semi or anti join, how many more ranges of partners start than end at each entry. It saves a hot key from
   * marking every pair.
   */
  private coverage: Int32Array | undefined;
  private readonly kept = new IntList();
  private readonly own = new Int32Array(1);

  constructor(
    private readonly rule: TimeRule,

    private readonly matches: Matches,
    private readonly scope: KeyedScope,
    /** How many records it will hold. */
    private readonly expected: number,
  ) {
    this.records = matches.held;

    this.records.reserve(expected);
    this.held.reserve(expected);
  }

  /** Takes a batch of one side, and leaves its slots in `batchSlots`. All right records must come first. */
  *takeIn(batch: Batch): Generator<void> {
    const { keys } = this.scope;
    if (this.isProbe(batch) && !this.index) yield* this.buildIndex();
    // The share of distinct keys so far tells how many there will be, so the table grows once and not step by step.
    const growth = this.held.length > 0 ? Math.max(1.1 * (this.expected / this.held.length), 1.1) : 2;
    if (keys.isShortOf(batch.values.length)) yield* keys.sweep(growth);
    keys.lookUp(batch);
    this.records.takeIn(batch, keys.ids);
  }

  /** Holds the batch that was taken in, or probes with it. */
  *join(batch: Batch): Generator<void> {
    const { length } = batch.values;
    const slots = this.kept;
    slots.length = 0;
    if (this.rule.windowsHaveGaps) this.keepInWindows(batch);
    else {
      this.records.keepAll(batch);
      slots.pushAll(this.records.batchSlots, 0, length);
    }
    if (!this.isProbe(batch)) return this.held.pushAll(slots.items, 0, slots.length);
    this.index!.prefetch(this.scope.keys.ids, length);
    yield* this.probeAll(slots);
    this.records.releaseAll(slots);
    // The results name their keys by id, so they must leave before the ids do.
    yield;
    this.scope.keys.forgetAdded();
  }

  /** Gives the rest of the results that have a left record. */
  *endLeft(): Generator<void> {
    if (!this.index) yield* this.buildIndex();
    if (this.rule.holdsLeft) yield* this.probeAll(this.heldOf(LEFT));
    const { coverage, records } = this;
    for (let entry = 0, ranges = 0; coverage && entry < coverage.length - 1; entry++) {
      if ((ranges += coverage[entry]) > 0) records.markMatched(this.index!.slots[entry]);
    }
  }

  /** Gives the right records that have no partner, and lets go of all. */
  *endRight(): Generator<void> {
    const { matches, records } = this;
    // A watcher wants to hear of the windows that give no row, too.
    const { items, length } = matches.keepsUnmatched[RIGHT] || records.watcher ? this.heldOf(RIGHT) : new IntList();
    for (let at = 0; at < length; at++) {
      const slot = items[at];
      if (this.rule.windowsOverlap && this.rule.holdsLeft) yield* this.addEachWindow(slot);
      else if (!records.isMatched(slot)) this.add(slot, 0, 0, this.windowOf(slot));
      if (matches.full) yield;
    }
    records.releaseAll(this.held);
  }

  private isProbe({ sides }: Batch): boolean {
    return sides[0] === LEFT && !this.rule.holdsLeft;
  }

  private heldOf(side: number): IntList {
    const { items, length } = this.held;
    const slots = new IntList();
    for (let at = 0; at < length; at++) if (sideOf(this.records.lists[items[at]]) === side) slots.push(items[at]);
    return slots;
  }

  private *buildIndex(): Generator<void> {
    const { gapMs } = this.rule;
    const { capacity } = this.scope.keys;
    const index = (this.index = new PartnerIndex(this.records, this.held, capacity));
    yield* index.build();
    if (this.matches.givesLeftRecords) this.coverage = new Int32Array(this.held.length + 1);
    if (gapMs === undefined) return;
    this.sessions = new Array<TimeWindow>(this.records.values.length);
    yield* inPieces(capacity, (from, to) => {
      for (let keyId = from; keyId < to; keyId++) findSessions(index, keyId, gapMs, this.sessions);
    });
  }

  /** Sliding windows that are shorter than their slide leave gaps, and a record in one is unmatched at once. */
  private keepInWindows(batch: Batch): void {
    const { records } = this;
    const grid = this.rule.grid!;
    for (let index = 0; index < batch.values.length; index++) {
      if (grid.firstAt(batch.times[index]) <= grid.lastAt(batch.times[index]))
        this.kept.push(records.keep(batch, index));
      else {
        records.drop(index);
        this.scope.ledgers[batch.sides[index]].unmatched++;
        records.watcher?.passedOver(batch, index);
      }
    }
  }

  private *probeAll({ items, length }: IntList): Generator<void> {
    if (this.rule.windowsOverlap) for (let at = 0; at < length; at++) yield* this.probeWindows(items[at]);
    else for (let at = 0; (at = this.probeUntilFull(items, at, length)) < length;) yield;
  }

  /** Returns how far it came. */
  private probeUntilFull(slots: Int32Array, start: number, end: number): number {
    const { matches, rule } = this;
    const { times, nanos, lists } = this.records;
    const index = this.index!;
    const takesLatest = rule.kind === "asof";
    let at = start;
    for (; at < end && !matches.full; at++) {
      const slot = slots[at];
      const rights = lists[slot] ^ 1;
      const window = this.windowOf(slot);
      if (window) this.addInWindow(slot, window);
      else {
        const { fromMs, fromNanos, toMs, toNanos } = rule.partnersOf(LEFT, times[slot], nanos[slot]);
        const from = index.firstFrom(rights, fromMs, fromNanos);
        const to = Math.max(from, index.firstFrom(rights, toMs, toNanos + 1));
        this.add(slot, takesLatest ? Math.max(from, to - 1) : from, to, undefined);
      }
    }
    return at;
  }

  /** For sliding windows: each partner by time with each window that the two share, and then the windows alone. */
  private *probeWindows(slot: number): Generator<void> {
    const { matches } = this;
    const grid = this.rule.grid!;
    const index = this.index!;
    const rights = this.records.lists[slot] ^ 1;
    const first = grid.firstAt(this.records.times[slot]);
    const last = grid.lastAt(this.records.times[slot]);
    const end = matches.givesLeftRecords ? 0 : index.firstFrom(rights, grid.endOf(last), 0);
    for (let entry = index.firstFrom(rights, grid.startOf(first), 0); entry < end; entry++) {
      const timeMs = index.times[entry];
      for (
        let number = Math.max(first, grid.firstAt(timeMs));
        number <= Math.min(last, grid.lastAt(timeMs));
        number++
      ) {
        this.add(slot, entry, entry + 1, windowIn(grid, number));
        if (matches.full) yield;
      }
    }
    if (matches.keepsUnmatched[LEFT] || matches.givesLeftRecords) yield* this.addEachWindow(slot);
  }

  /** The rows that a record has by itself in each of its sliding windows: outer, semi and anti ones. */
  private *addEachWindow(slot: number): Generator<void> {
    const { matches } = this;
    const grid = this.rule.grid!;
    const timeMs = this.records.times[slot];
    for (let number = grid.firstAt(timeMs); number <= grid.lastAt(timeMs); number++) {
      this.addInWindow(slot, windowIn(grid, number), !matches.givesLeftRecords);
      if (matches.full) yield;
    }
  }

  private addInWindow(slot: number, window: TimeWindow, onlyIfAlone = false): void {
    const partners = this.records.lists[slot] ^ 1;
    const from = this.index!.firstFrom(partners, window.start, 0);
    const to = this.index!.firstFrom(partners, window.end, 0);
    if (from === to || !onlyIfAlone) this.add(slot, from, to, window);
  }

  /** Undefined for a join without windows. Of several, the last. */
  private windowOf(slot: number): TimeWindow | undefined {
    const { grid, gapMs } = this.rule;
    if (!grid) return gapMs === undefined ? undefined : this.sessions[slot];
    const timeMs = this.records.times[slot];
    const { start, end } = this.lastWindow;
    if (timeMs < start || timeMs >= end) this.lastWindow = windowIn(grid, grid.lastAt(timeMs));
    return this.lastWindow;
  }

  /** A record, with the index's entries from one up to another as its partners. A right record comes only alone. */
  private add(slot: number, from: number, to: number, window: TimeWindow | undefined): void {
    const { own, coverage, matches, records } = this;
    const { slots } = this.index!;
    const list = records.lists[slot];
    own[0] = slot;
    if (sideOf(list) === RIGHT) return matches.add(own, 0, 0, own, 0, 1, keyIdOf(list), window);
    if (coverage) {
      coverage[from]++;
      coverage[to]--;
    }
    const needsAll = !coverage || (window && records.watcher);
    matches.add(own, 0, 1, slots, from, needsAll ? to : Math.min(to, from + 1), keyIdOf(list), window);
  }
}
