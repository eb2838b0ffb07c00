import { LEFT, RIGHT, SIDE_NAMES } from "../../data/batch.js";
import type { SideLedger } from "../../data/ledger.js";
import { givesLeftRecords, type IntervalJoinNode, keepsUnmatched } from "../../plan/nodes.js";
import { sortInPlace, TimedItems } from "../sort/time-sort.js";
import { type IntervalReach, reachOf } from "../join/interval-reach.js";
import type { HeldRows } from "./held-rows.js";
import type { KeyCursor } from "./key-cursor.js";
import { MISSING, type RowResults } from "./row-results.js";

/** A record expires 1 ms after its last partner could have come, and the sort's watermark trails by 1 ms more. */
const WATERMARK_PASSES_MS = 2;
/** For a record whose partners are all earlier: after it has arrived, and before any later one does. */
const AT_ONCE_MS = 0.5;

/** One side's records of a key, as places in time order. */
class Side {
  length = 0;
  list = new TimedItems(0);
  /** 1 for a record that has no partner. */
  alone = new Uint8Array(0);
  // The first record that has not arrived, that has not expired, and that is not too old for the other side.
  arrived = 0;
  expired = 0;
  inReach = 0;

  load(rows: HeldRows, places: Int32Array, from: number, to: number): void {
    const length = (this.length = to - from);
    if (length > this.alone.length) [this.list, this.alone] = [new TimedItems(2 * length), new Uint8Array(2 * length)];
    const { times, items } = this.list;
    for (let at = 0; at < length; at++) times[at] = rows.timeAt((items[at] = places[from + at]));
    sortInPlace(this.list, length);
    this.arrived = this.expired = this.inReach = 0;
  }

  timeAt(at: number): number {
    return at < this.length ? this.list.times[at] : Infinity;
  }
}

/** Lists the rows of an interval join a key at a time. They are IntervalJoin's rows for that key, in its order. */
export class IntervalRows {
  private readonly reach: IntervalReach;
  private readonly sides = [new Side(), new Side()];
  private readonly givesPairs: boolean;
  /** By side: how far time must pass a record before its unmatched row is due. Infinity if it gives none. */
  private readonly lifeMs: Float64Array;
  private isInKey = false;
  /** How many pairs of the next record to arrive have been listed. */
  private paired = 0;

  constructor(
    private readonly node: IntervalJoinNode,
    private readonly rows: HeldRows,
    private readonly cursor: KeyCursor,
    private readonly results: RowResults,
    private readonly ledgers: readonly SideLedger[],
  ) {
    this.reach = reachOf(node);
    this.givesPairs = !givesLeftRecords(node.type);
    this.lifeMs = this.reach.toMs.map((toMs, side) =>
      keepsUnmatched(node.type, SIDE_NAMES[side]) ? Math.max(AT_ONCE_MS, toMs + WATERMARK_PASSES_MS) : Infinity,
    );
  }

  /** Lists the rows of at most so many keys, or until the list is full. False once there are no more. */
  list(mostKeys: number): boolean {
    const { cursor, results } = this;
    let hasMore = true;
    let onePairs = 0;
    for (let keys = 0; keys < mostKeys && !results.isFull; keys++) {
      if (this.isInKey) this.listMore();
      else if (!(hasMore = cursor.advance())) break;
      else if (this.listsAsOnePair()) onePairs++;
      else this.load();
    }
    this.count(LEFT, onePairs, 0);
    this.count(RIGHT, onePairs, 0);
    return hasMore;
  }

  private listMore(): void {
    this.isInKey = !(this.givesPairs ? this.listPairs() : this.listLefts());
  }

  /** The usual key of a join by id needs no sorting. */
  private listsAsOnePair(): boolean {
    const { places, start, firstRight, end } = this.cursor;
    if (!this.givesPairs || firstRight !== start + 1 || end !== start + 2) return false;
    const leftMs = this.rows.timeAt(places[start]);
    const rightMs = this.rows.timeAt(places[firstRight]);
    if (rightMs < leftMs + this.node.lowerMs || rightMs > leftMs + this.node.upperMs) return false;
    this.results.add(places[start], places[firstRight], Math.max(leftMs, rightMs));
    return true;
  }

  private load(): void {
    const { places, start, firstRight, end } = this.cursor;
    this.sides[LEFT].load(this.rows, places, start, firstRight);
    this.sides[RIGHT].load(this.rows, places, firstRight, end);
    this.findAlone(LEFT);
    this.findAlone(RIGHT);
    this.isInKey = true;
  }

  private findAlone(side: number): void {
    const { list, alone, length } = this.sides[side];
    const other = this.sides[side ^ 1];
    const fromMs = this.reach.fromMs[side];
    const toMs = this.reach.toMs[side];
    let unmatched = 0;
    for (let at = 0, partner = 0; at < length; at++) {
      while (other.timeAt(partner) < list.times[at] + fromMs) partner++;
      unmatched += alone[at] = partner < other.length && other.timeAt(partner) <= list.times[at] + toMs ? 0 : 1;
    }
    this.count(side, length - unmatched, unmatched);
  }

  private count(side: number, matched: number, unmatched: number): void {
    const ledger = this.ledgers[side];
    ledger.received += matched + unmatched;
    ledger.matched += matched;
    ledger.unmatched += unmatched;
  }

  /** This and `listPairs` are false if the list was full first. */
  private listLefts(): boolean {
    const lefts = this.sides[LEFT];
    const { times, items } = lefts.list;
    const wanted = this.node.type === "anti" ? 1 : 0;
    for (; lefts.arrived < lefts.length && !this.results.isFull; lefts.arrived++) {
      if (lefts.alone[lefts.arrived] === wanted) this.results.add(items[lefts.arrived], MISSING, times[lefts.arrived]);
    }
    return lefts.arrived === lefts.length;
  }

  /** Plays the key's records in time order. A pair is listed as its second record arrives. */
  private listPairs(): boolean {
    const lefts = this.sides[LEFT];
    const rights = this.sides[RIGHT];
    while (!this.results.isFull) {
      const leftMs = lefts.timeAt(lefts.arrived);
      const rightMs = rights.timeAt(rights.arrived);
      const leftDueMs = lefts.timeAt(lefts.expired) + this.lifeMs[LEFT];
      const rightDueMs = rights.timeAt(rights.expired) + this.lifeMs[RIGHT];
      const dueMs = Math.min(leftDueMs, rightDueMs);
      if (Math.min(leftMs, rightMs) < dueMs) this.arrive(leftMs <= rightMs ? LEFT : RIGHT);
      else if (dueMs === Infinity) return true;
      else if (leftDueMs !== rightDueMs) this.expire(leftDueMs < rightDueMs ? LEFT : RIGHT);
      else this.expire(lefts.timeAt(lefts.expired) <= rights.timeAt(rights.expired) ? LEFT : RIGHT);
    }
    return false;
  }

  /** If the list fills up first, the record stays the next to arrive. */
  private arrive(side: number): void {
    const own = this.sides[side];
    const other = this.sides[side ^ 1];
    const { times, items } = other.list;
    const timeMs = own.list.times[own.arrived];
    while (other.timeAt(other.inReach) < timeMs + this.reach.fromMs[side]) other.inReach++;
    for (
      let at = other.inReach + this.paired;
      at < other.arrived && times[at] <= timeMs + this.reach.toMs[side];
      at++
    ) {
      if (this.results.isFull) return;
      this.add(side, own.list.items[own.arrived], items[at], timeMs);
      this.paired++;
    }
    this.paired = 0;
    own.arrived++;
  }

  private expire(side: number): void {
    const own = this.sides[side];
    const at = own.expired++;
    if (own.alone[at] === 1) this.add(side, own.list.items[at], MISSING, own.list.times[at]);
  }

  private add(side: number, place: number, otherPlace: number, timeMs: number): void {
    if (side === LEFT) this.results.add(place, otherPlace, timeMs);
    else this.results.add(otherPlace, place, timeMs);
  }
}
