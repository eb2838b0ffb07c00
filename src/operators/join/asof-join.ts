import { type Batch, BATCH_SIZE, END_OF_TIME, LEFT, RIGHT } from "../../data/batch.js";
import type { JoinNode } from "../../plan/nodes.js";
import type { TimeRule } from "../../plan/time-rule.js";
import { HeldRecords, keyIdOf, listOf, sideOf } from "../../state/held-records.js";
import { RecordLog } from "../../state/record-log.js";
import { Timeline } from "../../state/timeline.js";
import { TimerQueue } from "../../state/timer-queue.js";
import { grown, NONE } from "../../util/growable.js";
import type { HeldState, KeyedLogic, KeyedScope } from "../keyed/scope.js";
import { Matches } from "./matches.js";

/**
 * Gives each left record the latest right one at or before it. Both sides wait until the watermark has passed them,
 * and are then taken in time order, so arrival order cannot matter. A right record that has been passed replaces
 * the key's earlier one, which no left record can ask for any more.
 */
export class AsofJoin implements KeyedLogic {
  readonly output: Matches;
  readonly state: RecordLog;
  readonly holdBackMs: number;
  private readonly records: HeldRecords;
  private readonly versions: Timeline;
  /** A slot that waits to be passed, or the negated list of a key whose version may have become too old. */
  private readonly timers = new TimerQueue((timers, from, to) => this.prefetch(timers, from, to));
  /** By list, 1 if its first version has been passed. */
  private inForce = new Uint8Array(64);
  private readonly dueSlots = new Int32Array(BATCH_SIZE);

  constructor(
    private readonly node: JoinNode,
    private readonly rule: TimeRule,
    private readonly scope: KeyedScope,
  ) {
    this.records = new HeldRecords(scope.ledgers, node.output.kind === "closure");
    this.output = new Matches(node, this.records, scope);
    this.state = new RecordLog(this.records, scope.keys, scope.context.memory, (slot) => this.insert(slot));
    this.holdBackMs = rule.holdBackMs(true);
    this.versions = new Timeline(this.records);
  }

  begin(batch: Batch, keyIds: Int32Array): void {
    this.records.takeIn(batch, keyIds);
    this.versions.prefetch(keyIds, batch.values.length);
  }

  accept(batch: Batch, index: number): void {
    const { scope, records } = this;
    if (this.rule.isLate(batch.times[index], scope.watermarkMs)) {
      records.drop(index);
      return scope.reportLate(batch, index, false);
    }
    this.insert(records.keep(batch, index));
  }

  fire(): void {
    const { scope, timers, records } = this;
    while (!this.output.full) {
      const timer = timers.pop(scope.watermarkMs);
      if (timer === undefined) break;
      if (timer < 0) this.expire(-timer);
      else if (sideOf(records.lists[timer]) === LEFT) this.answer(timer);
      else this.bringIntoForce(records.lists[timer]);
    }
    scope.dueMs = timers.notBeforeMs;
    if (scope.watermarkMs === END_OF_TIME && !this.output.full) this.dropAll();
  }

  waitingForMs(): number {
    return this.timers.earliestMs((timer) => timer > 0 && sideOf(this.records.lists[timer]) === LEFT);
  }

  markKeys(live: Uint8Array): number {
    return this.records.markKeys(live);
  }

  held(): Omit<HeldState, "keys"> {
    return { records: this.records.size, timers: this.timers.size };
  }

  /** A restored version that had been passed is passed again at once. */
  private insert(slot: number): void {
    const { records } = this;
    const isVersion = sideOf(records.lists[slot]) !== LEFT;
    if (isVersion) this.versions.insert(slot);
    // A version is passed with the first left record that cannot lie before it. So one that comes part-way through a
    // millisecond leaves the version before it in place for the left records of that millisecond.
    const timeMs = records.times[slot] + (isVersion && records.nanosIn(slot) > 0 ? 1 : 0);
    this.timers.add(this.rule.expiresAtMs(LEFT, timeMs, 0), slot);
    this.scope.dueMs = this.timers.notBeforeMs;
  }

  private prefetch(timers: Int32Array, from: number, to: number): void {
    const { dueSlots, versions } = this;
    for (let at = from; at < to; at++) dueSlots[at - from] = timers[at] < 0 ? versions.first(-timers[at]) : timers[at];
    versions.prefetchSlots(dueSlots, 0, to - from);
  }

  private answer(left: number): void {
    const { records } = this;
    const { fromMs, fromNanos, toMs, toNanos } = this.rule.partnersOf(LEFT, records.times[left], records.nanosIn(left));
    const version = this.versions.lastUpTo(records.lists[left] ^ 1, toMs, toNanos);
    if (version !== NONE && records.isAfter(version, fromMs, fromNanos - 1)) {
      records.markMatched(left);
      records.markMatched(version);
      this.output.addPair(left, version);
    } else if (this.node.type === "left") this.output.addPair(left, NONE);
    records.release(left);
  }

  /** Timers of one millisecond come in order of arrival, so each passes whichever version is next in its list. */
  private bringIntoForce(list: number): void {
    if (list >= this.inForce.length) this.inForce = grown(this.inForce, list);
    if (this.inForce[list] === 1) return this.records.release(this.versions.removeFirst(list));
    // Nothing can ask for a record without a key.
    if (this.scope.keys.isNull(keyIdOf(list))) return this.drop(list);
    this.inForce[list] = 1;
    if (this.expiryMs(list) < Infinity) this.timers.add(this.expiryMs(list), -list);
  }

  /** The timer was set for an earlier version if the one now in force is still young enough. */
  private expire(list: number): void {
    if (this.expiryMs(list) > this.timers.poppedMs) this.timers.add(this.expiryMs(list), -list);
    else this.drop(list);
  }

  private expiryMs(list: number): number {
    const version = this.versions.first(list);
    return this.rule.expiresAtMs(RIGHT, this.records.times[version], this.records.nanosIn(version));
  }

  /** When no timer is left, a key has only its version in force. */
  private dropAll(): void {
    for (let keyId = 0; keyId < this.scope.keys.capacity; keyId++) {
      if (this.versions.first(listOf(keyId, RIGHT)) !== NONE) this.drop(listOf(keyId, RIGHT));
    }
  }

  private drop(list: number): void {
    this.inForce[list] = 0;
    this.records.release(this.versions.removeFirst(list));
  }
}
