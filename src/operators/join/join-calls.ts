import { type Batch, BATCH_SIZE } from "../../data/batch.js";
import type { Substream } from "../../data/substream.js";
import { prefetch } from "../../data/prefetch.js";
import type { JoinFunction } from "../../plan/nodes.js";
import { NONE } from "../../util/growable.js";
import type { HeldRecords } from "../../state/held-records.js";
import type { SlotGroups } from "../../state/slot-groups.js";
import { Results } from "../results.js";
import type { KeyedScope } from "../keyed/scope.js";

/**
 * Calls the user's function for a join's groups, or for their pairs. Held records are scattered in memory, so the
 * calls are listed first, and what they need is fetched in short loops in which the processor waits for many at once.
 */
export class JoinCalls {
  readonly results = new Results((error) => this.fail(error));
  /** By offset into the groups' slots. */
  private values: unknown[] = [];
  /** By group. */
  private keys: unknown[] = [];
  // The calls that are listed: for each its group, the offsets of its first left and right, and its result's stamps.
  private listed = 0;
  private readonly groupNumbers = new Int32Array(BATCH_SIZE);
  private readonly lefts = new Int32Array(BATCH_SIZE);
  private readonly rights = new Int32Array(BATCH_SIZE);
  private readonly times = new Float64Array(BATCH_SIZE);
  private readonly origins = new Float64Array(BATCH_SIZE);
  /** How many of them have been made. */
  private called = 0;
  private calledGroup: { left: unknown[]; right: unknown[] } | undefined;
  // The next pair to list.
  private group = 0;
  private left = 0;
  private right = 0;

  constructor(
    private readonly join: JoinFunction,
    private readonly groups: SlotGroups,
    private readonly held: HeldRecords,
    private readonly scope: KeyedScope,
  ) {}

  /** Gives the full batches, and leaves the rest in `results`. */
  *run(substream: Substream): Generator<Batch> {
    const takesGroups = this.join.takes === "group";
    this.results.substream = substream;
    this.fetchRecords();
    this.group = this.left = 0;
    this.right = this.groups.bounds[1];
    while (this.group < this.groups.size) {
      this.listed = takesGroups ? this.listGroups() : this.listPairs();
      this.fetchStamps();
      for (this.called = 0; this.called < this.listed; yield* this.results.flush()) {
        if (takesGroups) this.callForGroups();
        else this.callForPairs();
      }
    }
    this.calledGroup = undefined;
    this.values = this.keys = [];
  }

  private fetchRecords(): void {
    const { slots, slotCount, keyIds, size } = this.groups;
    this.values = this.held.recordsIn(slots, slotCount);
    this.keys = this.join.call.ignoresKey ? new Array<unknown>(size) : this.scope.keys.keysOf(keyIds, size);
    prefetch(this.values);
  }

  private listGroups(): number {
    const { bounds, size } = this.groups;
    const count = Math.min(BATCH_SIZE, size - this.group);
    for (let at = 0; at < count; at++) {
      const group = (this.groupNumbers[at] = this.group++);
      this.lefts[at] = bounds[group * 2];
      this.rights[at] = bounds[group * 2 + 1];
    }
    return count;
  }

  private listPairs(): number {
    const { groupNumbers, lefts, rights } = this;
    const { bounds, size } = this.groups;
    let { group, left, right } = this;
    let count = 0;
    for (const most = lefts.length; count < most && group < size; count++) {
      groupNumbers[count] = group;
      lefts[count] = left;
      rights[count] = right;
      if (++right < bounds[group * 2 + 2]) continue;
      if (++left === bounds[group * 2 + 1]) left = bounds[++group * 2];
      right = group < size ? bounds[group * 2 + 1] : 0;
    }
    this.group = group;
    this.left = left;
    this.right = right;
    return count;
  }

  private fetchStamps(): void {
    const { groupNumbers, lefts, rights, times, origins, listed } = this;
    const { slots, windows } = this.groups;
    const { times: heldTimes, origins: heldOrigins } = this.held;
    for (let at = 0; at < listed; at++) origins[at] = heldOrigins[slots[lefts[at]] || slots[rights[at]]];
    if (windows.length > 0) {
      for (let at = 0; at < listed; at++) times[at] = windows[groupNumbers[at]].end - 1;
    } else {
      for (let at = 0; at < listed; at++) {
        const leftMs = heldTimes[slots[lefts[at]]];
        const rightMs = heldTimes[slots[rights[at]]];
        times[at] = leftMs > rightMs ? leftMs : rightMs;
      }
    }
  }

  private callForPairs(): void {
    const { results, values, keys, groupNumbers, lefts, rights, times, origins, listed } = this;
    const { watermarks, windows } = this.groups;
    const { call, takes } = this.join;
    const givesOne = takes === "pair";
    const hasWindows = windows.length > 0;
    for (let at = this.called; at < listed && !results.full; at++) {
      const group = groupNumbers[at];
      const key = keys[group];
      const timestamp = times[at];
      this.called = at + 1;
      results.timeMs = timestamp;
      results.watermarkMs = watermarks[group];
      results.origin = origins[at];
      try {
        const result = hasWindows
          ? call(values[lefts[at]], values[rights[at]], { key, timestamp, window: windows[group] })
          : call(values[lefts[at]], values[rights[at]], { key, timestamp });
        if (givesOne) results.push(result);
        else results.pushAll(result);
      } catch (error) {
        this.fail(error);
      }
    }
  }

  private callForGroups(): void {
    const { results, keys, groupNumbers, lefts, rights, times, origins, listed } = this;
    const { bounds, watermarks, windows } = this.groups;
    const { call } = this.join;
    const called = (this.calledGroup ??= { left: [], right: [] });
    for (let at = this.called; at < listed && !results.full; at++) {
      const group = groupNumbers[at];
      const timestamp = times[at];
      this.called = at + 1;
      called.left = this.valuesBetween(lefts[at], rights[at]);
      called.right = this.valuesBetween(rights[at], bounds[group * 2 + 2]);
      results.timeMs = timestamp;
      results.watermarkMs = watermarks[group];
      results.origin = origins[at];
      try {
        results.pushAll(call(called.left, called.right, { key: keys[group], timestamp, window: windows[group] }));
      } catch (error) {
        this.fail(error);
      }
    }
  }

  private valuesBetween(from: number, to: number): unknown[] {
    const { values } = this;
    const between = new Array<unknown>(this.groups.slots[from] === NONE ? 0 : to - from);
    for (let index = 0; index < between.length; index++) between[index] = values[from + index];
    return between;
  }

  private fail(error: unknown): void {
    const { values, calledGroup } = this;
    const [left, right] = [this.lefts[this.called - 1], this.rights[this.called - 1]];
    const record = calledGroup ? { ...calledGroup } : { left: values[left], right: values[right] };
    const slots = [left, right].map((at) => this.groups.slots[at]).filter((slot) => slot !== NONE);
    const origins = slots.map((slot) => this.held.origins[slot]);
    this.scope.context.failOnResult(error, record, origins);
  }
}
