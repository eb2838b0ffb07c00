import { type Batch, BATCH_SIZE, LEFT, nanosAt, RIGHT } from "../../../data/batch.js";
import { looksUpLatest, tableOf } from "../../../plan/nodes.js";
import type { TimeRule } from "../../../plan/time-rule.js";
import { type TimeWindow, windowIn } from "../../../time/window-grid.js";
import { IntList, NONE } from "../../../util/growable.js";
import type { Matches } from "../matches.js";
import type { BatchRecords } from "./batch-records.js";
import { DeletedSlots } from "./deleted-slots.js";
import { findSessions } from "./find-sessions.js";
import type { HeldBatch } from "./held-batch.js";
import type { KeyedRecords } from "./keyed-records.js";
import { type Bounds, PartnerIndex } from "./partner-index.js";
import { rangesAhead } from "./ranges-ahead.js";
import { SelectedWindows } from "./selected-windows.js";

const RECENT_WINDOWS = 1024;
/** So many left records are tested at a time, with the first few candidates of each brought into the cache ahead. */
const SELECTED_LEFTS = 256;
const PREFETCHED_CANDIDATES = 4;

function cover(coverage: Int32Array, ranges: Int32Array): void {
  for (let at = 0; at < ranges.length; at += 2) {
    // An empty range counts as the one from 0 to 0, since a branch here would often be mispredicted.
    const mask = (ranges[at] - ranges[at + 1]) >> 31;
    coverage[ranges[at] & mask]++;
    coverage[ranges[at + 1] & mask]--;
  }
}

/**
 * Joins records that fit in memory. It holds and indexes the right side, and probes the index with each left record, so
 * the results come in the left side's order. A kind of join is only the range of times that a left record asks for.
 * Each method yields where `matches` should be flushed.
 */
export class IndexJoin {
  private readonly records: BatchRecords;
  private index: PartnerIndex | undefined;
  /** In a look-up. */
  private readonly deleted: DeletedSlots | undefined;

  /** In a session join, the start and end of each slot's session. */
  private sessions = new Float64Array(0);
  private readonly recentWindows = new Array<{ number: number; window: TimeWindow } | undefined>(RECENT_WINDOWS);
  private lastWindow: TimeWindow = { start: 0, end: 0 };
  /**
   * In a semi or anti join, how many more ranges of partners start than end at each entry. It saves a hot key from
   * marking every pair.
   */
  private coverage: Int32Array | undefined;
  private readonly own = new Int32Array(1);
  // In a join with a condition or `first`.
  private readonly partners = new IntList();
  private matchedRuns: Int32Array | undefined;
  private selectedWindows: SelectedWindows | undefined;

  constructor(
    private readonly rule: TimeRule,

    private readonly matches: Matches<BatchRecords>,
    readonly input: KeyedRecords,
  ) {
    this.records = matches.held;
    this.deleted = tableOf(rule.node) && new DeletedSlots(this.records, matches.scope.context.truncations!);
  }

  /** Whether it holds the batch until the end, and does not probe with it at once. */
  holds(batch: Batch): boolean {
    return batch.sides[0] === RIGHT || this.rule.holdsLeft;
  }

  /** Holds a batch of one side, or probes with it. All right records must come first. */
  *join(batch: Batch): Generator<void> {
    if (this.holds(batch)) {
      const { first } = this.input.add(batch, true);
      return this.deleted?.note(batch, first);
    }
    if (!this.index) yield* this.buildIndex();
    const held = this.input.add(batch, false);
    yield* this.probeAll(held);
    // The results name their records by slot, so they must leave before the records do.
    yield;
    this.input.release(held);
  }

  /** Gives the rest of the results that have a left record. */
  *endLeft(): Generator<void> {
    if (!this.index) yield* this.buildIndex();
    if (this.rule.holdsLeft) for (const held of this.batchesOf(LEFT)) yield* this.probeAll(held);
    const { coverage, records } = this;
    const { slots } = this.index!;
    for (let entry = 0, ranges = 0; coverage && entry < coverage.length - 1; entry++) {
      if ((ranges += coverage[entry]) > 0) records.markMatched(slots[entry]);
    }
  }

  /** Gives the right records that have no partner, and lets go of all. */
  *endRight(): Generator<void> {
    const { matches, records } = this;
    // A watcher wants to hear of the windows that give no row, too.
    const givesAlone = matches.keepsUnmatched[RIGHT] || records.watcher !== undefined;
    for (const { first, end, lists } of givesAlone ? this.batchesOf(RIGHT) : []) {
      for (let slot = first; slot < end; slot++) {
        if (lists[slot - first] === NONE) continue;
        if (this.rule.windowsOverlap && this.rule.holdsLeft)
          yield* this.selectedWindows?.endRight(slot) ?? this.addEachWindow(slot);
        else if (!records.isMatched(slot)) this.add(slot, 0, 0, this.windowAt(slot, records.timeOf(slot)));
        if (matches.full) yield;
      }
    }
    yield;
    records.releaseFrom(1);
  }

  private batchesOf(side: number): HeldBatch[] {
    return this.records.batches.filter((held) => held.side === side);
  }

  private *buildIndex(): Generator<void> {
    const { matches } = this;
    const { gapMs, grid, windowsOverlap } = this.rule;
    this.input.tellWatcherOfHeld();
    const index = (this.index = new PartnerIndex(this.input.kernel, this.records));
    yield* index.build(this.input.keys);
    if (matches.givesLeftRecords && !matches.isSelective) this.coverage = new Int32Array(this.records.end);
    if (matches.isSelective && !windowsOverlap) this.matchedRuns = matches.newMatchedRuns(this.records.end);
    if (windowsOverlap && matches.isSelective)
      this.selectedWindows = new SelectedWindows(grid!, index, matches, (number) => this.windowNumbered(number));
    if (gapMs === undefined) return;
    const sessions = (this.sessions = new Float64Array(2 * this.records.end));
    yield* this.input.keys.eachKey((lefts) => findSessions(index, lefts, gapMs, sessions));
  }

  private *probeAll(held: HeldBatch): Generator<void> {
    const { rule, matches, selectedWindows } = this;
    const { first, times } = held;
    const index = this.index!;
    const hasOneWindow = rule.kind === "window" && !rule.windowsOverlap;
    const ranges = rule.looksAhead
      ? rangesAhead(index, held, rule, this.records)
      : index.rangesOf(held, rule.kind === "asof", (bounds) =>
          hasOneWindow ? this.fillWindows(held, bounds) : this.fillBounds(held, bounds),
        );
    const { slots } = index;
    this.deleted?.leaveOut(first, ranges, slots);
    if (rule.windowsOverlap) {
      for (let at = 0; at < times.length; at++) {
        const [from, to] = [ranges[2 * at], ranges[2 * at + 1]];
        yield* (
          selectedWindows?.probe(first + at, held.lists[at] ^ 1, from, to) ?? this.probeWindows(first + at, from, to)
        );
      }
      return;
    }
    const windowOf = hasOneWindow ? (slot: number) => this.windowAt(slot, times[slot - first])! : undefined;
    const { watcher } = this.records;
    for (let at = 0; watcher && rule.kind === "asof" && at < times.length; at++) {
      if (ranges[2 * at] < ranges[2 * at + 1]) watcher.picked?.(first + at, slots[ranges[2 * at]]);
    }
    if (!matches.isSelective) return yield* this.addRanges(first, ranges, slots, windowOf);
    for (let at = 0, count; at < times.length; at += count) {
      const rest = ranges.subarray(2 * at, 2 * (at + SELECTED_LEFTS));
      count = this.select(first + at, rest, slots);
      yield* this.addRanges(first + at, rest.subarray(0, 2 * count), this.partners.items, windowOf);
      if (matches.full) yield;
    }
  }

  /**
   * Narrows the ranges of some left records to their partners, and makes them ranges of `partners`. It stops once those
   * are many, and gives the number of records that it has done.
   */
  private select(first: number, ranges: Int32Array, rights: Int32Array): number {
    const { matches, partners } = this;
    partners.length = 0;
    for (let at = 0; at < ranges.length; at += 2)
      partners.pushAll(
        rights,
        ranges[at],
        Math.max(ranges[at], Math.min(ranges[at + 1], ranges[at] + PREFETCHED_CANDIDATES)),
      );
    this.records.prefetch(partners.items, partners.length);
    partners.length = 0;
    let count = 0;
    do {
      const from = ranges[2 * count];
      const to = ranges[2 * count + 1];
      if (from >= to) continue;
      ranges[2 * count] = partners.length;
      matches.select(first + count, rights, from, to, partners, this.matchedRuns);
      ranges[2 * count + 1] = partners.length;
    } while (2 * ++count < ranges.length && partners.length < 16 * BATCH_SIZE && !matches.full);
    return count;
  }

  /** Takes the left records from a slot on, each with its range of `rights` as its partners. */
  private *addRanges(
    first: number,
    ranges: Int32Array,
    rights: Int32Array,
    windowOf: ((slot: number) => TimeWindow) | undefined,
  ): Generator<void> {
    const { matches, records, coverage } = this;
    const count = ranges.length / 2;
    records.markRanges(first, ranges, coverage ? undefined : rights);
    if (coverage) cover(coverage, ranges);
    for (let at = 0; windowOf && records.watcher && at < count; at++) {
      const [from, to] = [ranges[2 * at], ranges[2 * at + 1]];
      if (from <= to) records.watcher.fired(Int32Array.of(first + at), rights.subarray(from, to), windowOf(first + at));
    }
    for (let at = 0; (at = matches.addRanges(first, ranges, at, rights, windowOf)) < count;) yield;
  }

  private fillWindows({ first, times }: HeldBatch, { ms, nanos }: Bounds): void {
    nanos.fill(0);
    if (!this.rule.grid) return ms.set(this.sessions.subarray(2 * first, 2 * (first + times.length)));
    for (let at = 0; at < times.length; at++) {
      const { start, end } = this.windowAt(first + at, times[at])!;
      ms[2 * at] = start;
      ms[2 * at + 1] = end;
    }
  }

  private fillBounds(held: HeldBatch, { ms, nanos }: Bounds): void {
    const { rule } = this;
    const { times } = held;
    // The time of a left record may then be -Infinity, from which no bounds follow.
    const allTime = looksUpLatest(rule.node) && { fromMs: -Infinity, fromNanos: 0, toMs: Infinity, toNanos: 0 };
    for (let at = 0; at < times.length; at++) {
      const range = allTime || rule.partnersOf(LEFT, times[at], nanosAt(held, at));
      ms[2 * at] = range.fromMs;
      nanos[2 * at] = range.fromNanos;
      ms[2 * at + 1] = range.toMs;
      nanos[2 * at + 1] = range.toNanos + 1;
    }
  }

  /** For sliding windows: each partner by time with each window that the two share, and then the windows alone. */
  private *probeWindows(slot: number, from: number, to: number): Generator<void> {
    const { matches } = this;
    const grid = this.rule.grid!;
    const { times } = this.index!;
    const first = grid.firstAt(this.records.timeOf(slot));
    const last = grid.lastAt(this.records.timeOf(slot));
    for (let entry = from; entry < to && !matches.givesLeftRecords; entry++) {
      const timeMs = times[entry];
      for (
        let number = Math.max(first, grid.firstAt(timeMs));
        number <= Math.min(last, grid.lastAt(timeMs));
        number++
      ) {
        this.add(slot, entry, entry + 1, this.windowNumbered(number));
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
    const last = grid.lastAt(timeMs);
    const index = this.index!;
    const { first, lists } = this.records.batchAt(slot);
    const partners = lists[slot - first] ^ 1;
    const givesAlone = matches.keepsUnmatched[this.records.sideOf(slot)];
    for (let number = grid.firstAt(timeMs); number <= last;) {
      const window = this.windowNumbered(number);
      const from = index.firstFrom(partners, window.start);
      const to = index.firstFrom(partners, window.end);
      if (from === to || matches.givesLeftRecords) this.add(slot, from, to, window);
      if (matches.full) yield;
      // Windows that give no row are passed over: up to the last that has the newest partner, or the first with any.
      let next = number;
      if (from < to && givesAlone) next = Math.min(last, grid.lastAt(index.times[to - 1]));
      else if (from === to && !givesAlone)
        next = to < index.firstFrom(partners, Infinity) ? grid.firstAt(index.times[to]) : Infinity;
      number = Math.max(number + 1, next);
    }
  }

  /** Undefined for a join without windows. Of several, the last. */
  private windowAt(slot: number, timeMs: number): TimeWindow | undefined {
    const { grid, gapMs } = this.rule;
    if (!grid)
      return gapMs === undefined ? undefined : { start: this.sessions[2 * slot], end: this.sessions[2 * slot + 1] };
    const { start, end } = this.lastWindow;
    if (timeMs >= start && timeMs < end) return this.lastWindow;
    return (this.lastWindow = this.windowNumbered(grid.lastAt(timeMs)));
  }

  /** Records that are out of order go back and forth between windows, so recent ones are kept. */
  private windowNumbered(number: number): TimeWindow {
    const known = this.recentWindows[number & (RECENT_WINDOWS - 1)];
    if (known?.number === number) return known.window;
    const window = windowIn(this.rule.grid!, number);
    this.recentWindows[number & (RECENT_WINDOWS - 1)] = { number, window };
    return window;
  }

  /**
   * A record, with the index's entries from one up to another as its partners. A right record comes only alone. Its slot
   * serves as the id of its key.
   */
  private add(slot: number, from: number, to: number, window: TimeWindow | undefined): void {
    const { own, coverage, matches, records } = this;
    const { slots } = this.index!;

    own[0] = slot;
    if (records.sideOf(slot) === RIGHT) return matches.add(own, 0, 0, own, 0, 1, slot, window);
    if (coverage) {
      coverage[from]++;
      coverage[to]--;
    }
    const needsAll = !coverage || records.watcher;
    matches.add(own, 0, 1, slots, from, needsAll ? to : Math.min(to, from + 1), slot, window);
  }
}
