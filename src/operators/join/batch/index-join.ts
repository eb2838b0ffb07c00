import { type Batch, BATCH_SIZE, LEFT, nanosAt, RIGHT } from "../../../data/batch.js";
import type { TimeRule } from "../../../plan/time-rule.js";
import { keyIdOf, listOf, sideOf } from "../../../state/held-records.js";
import { type TimeWindow, windowIn } from "../../../time/window-grid.js";
import { NONE } from "../../../util/growable.js";
import { inPieces } from "../../../util/in-pieces.js";
import type { KeyedScope } from "../../keyed/scope.js";
import type { Matches } from "../matches.js";
import type { BatchRecords, Block } from "./batch-records.js";
import { findSessions } from "./find-sessions.js";
import { PartnerIndex } from "./partner-index.js";

const MOST_GROWTH = 32;

/**
 * Joins records that fit in memory. It holds and indexes the right side, and probes the index with each left record, so
 * the results come in the left side's order. A kind of join is only the range of times that a left record asks for.
 * Each method yields where `matches` should be flushed.
 */
export class IndexJoin {
  private readonly records: BatchRecords;
  /** By slot, the list of its key and side. It is NONE for a record in a gap between windows. */
  private readonly lists: Int32Array;
  private index: PartnerIndex | undefined;

  /** By slot, in a session join. */
  private sessions: TimeWindow[] = [];
  private lastWindow: TimeWindow = { start: 0, end: 0 };
  /**
   * In a semi or anti join, how many more ranges of partners start than end at each entry. It saves a hot key from
   * marking every pair.
   */
  private coverage: Int32Array | undefined;
  private readonly own = new Int32Array(1);

  constructor(
    private readonly rule: TimeRule,

    private readonly matches: Matches<BatchRecords>,
    private readonly scope: KeyedScope,
    /** How many records it will hold. */
    private readonly expected: number,
  ) {
    this.records = matches.held;
    this.lists = new Int32Array(1 + expected + BATCH_SIZE);
  }

  /** Holds a batch of one side, or probes with it. All right records must come first. */
  *join(batch: Batch): Generator<void> {
    const { records } = this;
    const { keys } = this.scope;
    const { length } = batch.values;
    const stays = batch.sides[0] === RIGHT || this.rule.holdsLeft;
    if (!stays && !this.index) yield* this.buildIndex();
    if (stays && keys.isShortOf(length)) yield* keys.sweep(this.keyGrowth());
    keys.lookUp(batch, stays);
    const block = records.add(batch, stays);
    this.enter(batch, block.first);
    if (stays) return;
    this.index!.prefetch(keys.ids, length);
    yield* this.probeAll(block);
    // The results name their records by slot, so they must leave before the records do.
    yield;
    records.releaseFrom(block.first);
  }

  /** Gives the rest of the results that have a left record. */
  *endLeft(): Generator<void> {
    if (!this.index) yield* this.buildIndex();
    if (this.rule.holdsLeft) for (const block of this.blocksOf(LEFT)) yield* this.probeAll(block);
    const { coverage, records } = this;
    for (let entry = 0, ranges = 0; coverage && entry < coverage.length - 1; entry++) {
      if ((ranges += coverage[entry]) > 0) records.markMatched(this.index!.slots[entry]);
    }
  }

  /** Gives the right records that have no partner, and lets go of all. */
  *endRight(): Generator<void> {
    const { matches, records } = this;
    // A watcher wants to hear of the windows that give no row, too.
    const givesAlone = matches.keepsUnmatched[RIGHT] || records.watcher !== undefined;
    for (const { first, end } of givesAlone ? this.blocksOf(RIGHT) : []) {
      for (let slot = first; slot < end; slot++) {
        if (this.lists[slot] === NONE) continue;
        if (this.rule.windowsOverlap && this.rule.holdsLeft) yield* this.addEachWindow(slot);
        else if (!records.isMatched(slot)) this.add(slot, 0, 0, this.windowOf(slot));
        if (matches.full) yield;
      }
    }
    yield;
    records.releaseFrom(1);
  }

  /** The share of distinct keys in a fair part of the records tells how many there will be, which saves growing in steps. */
  private keyGrowth(): number {
    const ratio = Math.max(1, this.expected / this.records.end);
    return ratio > MOST_GROWTH ? Math.min(ratio / (MOST_GROWTH / 2), MOST_GROWTH) : 1.1 * ratio;
  }

  private blocksOf(side: number): Block[] {
    return this.records.blocks.filter(({ first }) => this.records.sideOf(first) === side);
  }

  private *buildIndex(): Generator<void> {
    const { gapMs } = this.rule;
    const { capacity } = this.scope.keys;
    const index = (this.index = new PartnerIndex(this.records, this.lists, capacity));
    yield* index.build();
    if (this.matches.givesLeftRecords) this.coverage = new Int32Array(this.records.end);
    if (gapMs === undefined) return;
    this.sessions = new Array<TimeWindow>(this.records.end);
    yield* inPieces(capacity, (from, to) => {
      for (let keyId = from; keyId < to; keyId++) findSessions(index, keyId, gapMs, this.sessions);
    });
  }

  /** Sliding windows that are shorter than their slide leave gaps, and a record in one meets nothing. */
  private enter(batch: Batch, first: number): void {
    const { lists } = this;
    const { watcher } = this.records;
    const { ids } = this.scope.keys;
    const { times, values } = batch;
    const side = batch.sides[0];
    const grid = this.rule.windowsHaveGaps ? this.rule.grid : undefined;
    for (let index = 0; index < values.length; index++) {
      const isInGap = grid !== undefined && grid.firstAt(times[index]) > grid.lastAt(times[index]);
      lists[first + index] = isInGap ? NONE : listOf(ids[index], side);
      if (isInGap) watcher?.passedOver(batch, index);
      else watcher?.held(first + index, batch, index);
    }
  }

  private *probeAll(block: Block): Generator<void> {
    const { first, end } = block;
    if (this.rule.windowsOverlap) for (let slot = first; slot < end; slot++) yield* this.probeWindows(slot);
    else for (let slot = first; (slot = this.probeUntilFull(block, slot)) < end;) yield;
  }

  /** Returns how far it came. */
  private probeUntilFull({ batch, first, end }: Block, slot: number): number {
    const { matches, rule, lists } = this;
    const index = this.index!;
    const takesLatest = rule.kind === "asof";
    for (; slot < end && !matches.full; slot++) {
      if (lists[slot] === NONE) continue;
      const rights = lists[slot] ^ 1;
      const window = this.windowOf(slot);
      if (window) this.addInWindow(slot, window);
      else {
        const { fromMs, fromNanos, toMs, toNanos } = rule.partnersOf(
          LEFT,
          batch.timeAt(slot - first),
          nanosAt(batch, slot - first),
        );
        const start = index.start(rights);
        const to = index.search(start, index.start(rights + 1), toMs, toNanos + 1);
        const from = index.search(takesLatest ? Math.max(start, to - 1) : start, to, fromMs, fromNanos);
        this.add(slot, from, to, undefined);
      }
    }
    return slot;
  }

  /** For sliding windows: each partner by time with each window that the two share, and then the windows alone. */
  private *probeWindows(slot: number): Generator<void> {
    const { matches } = this;
    const grid = this.rule.grid!;
    const index = this.index!;
    const rights = this.lists[slot] ^ 1;
    const first = grid.firstAt(this.records.timeOf(slot));
    const last = grid.lastAt(this.records.timeOf(slot));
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
    const timeMs = this.records.timeOf(slot);
    for (let number = grid.firstAt(timeMs); number <= grid.lastAt(timeMs); number++) {
      this.addInWindow(slot, windowIn(grid, number), !matches.givesLeftRecords);
      if (matches.full) yield;
    }
  }

  private addInWindow(slot: number, window: TimeWindow, onlyIfAlone = false): void {
    const partners = this.lists[slot] ^ 1;
    const from = this.index!.firstFrom(partners, window.start, 0);
    const to = this.index!.firstFrom(partners, window.end, 0);
    if (from === to || !onlyIfAlone) this.add(slot, from, to, window);
  }

  /** Undefined for a join without windows. Of several, the last. */
  private windowOf(slot: number): TimeWindow | undefined {
    const { grid, gapMs } = this.rule;
    if (!grid) return gapMs === undefined ? undefined : this.sessions[slot];
    const timeMs = this.records.timeOf(slot);
    const { start, end } = this.lastWindow;
    if (timeMs < start || timeMs >= end) this.lastWindow = windowIn(grid, grid.lastAt(timeMs));
    return this.lastWindow;
  }

  /** A record, with the index's entries from one up to another as its partners. A right record comes only alone. */
  private add(slot: number, from: number, to: number, window: TimeWindow | undefined): void {
    const { own, coverage, matches, records } = this;
    const { slots } = this.index!;
    const list = this.lists[slot];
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
