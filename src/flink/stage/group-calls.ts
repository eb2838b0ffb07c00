import type { Batch } from "../../data/batch.js";
import type { TimeWindow } from "../../contracts/callbacks.js";
import type { StepContext } from "../../operators/operator.js";
import { Results } from "../../operators/results.js";
import type { AggregateNode, JoinFunction, JoinNode } from "../../plan/nodes.js";
import type { Items } from "./items.js";

/** One key's records that belong together, as numbers of items: lefts from `start`, then rights up to `end`. */
export interface Group {
  readonly start: number;
  readonly firstRight: number;
  readonly end: number;
  readonly window: TimeWindow | undefined;
}

const MISSING = -1;
const MOST_REMEMBERED = 100_000;

/** Calls the user's function for the groups that Flink has found. */
export class GroupCalls {
  readonly results = new Results((error) => this.fail(error));
  private items!: Items;
  // How far the calls have come: the group, and within it the pair.
  private group = 0;
  private pair = 0;
  // What the function was last called with.
  private left = MISSING;
  private right = MISSING;
  private calledGroup: { left: unknown[]; right: unknown[] } | undefined;
  /** The records that an aggregate has lately set aside, which come again with each of their later windows. */
  private readonly setAside = new Set<string>();

  constructor(
    private readonly node: JoinNode | AggregateNode,
    private readonly context: StepContext,
  ) {}

  /** Gives the full batches, and leaves the rest in `results`. */
  *run(groups: readonly Group[], items: Items): Generator<Batch> {
    this.items = items;
    for (this.group = 0; this.group < groups.length; yield* this.results.flush()) this.callUntilFull(groups);
  }

  private callUntilFull(groups: readonly Group[]): void {
    const { node, results } = this;
    while (this.group < groups.length && !results.full) {
      const group = groups[this.group];
      if (node.kind === "aggregate") this.aggregate(node, group);
      else if (node.join.takes === "group") this.callForGroup(node.join, group);
      else if (!this.callForPairs(node.join, group)) return;
      this.group++;
    }
  }

  /** False if it must go on after a flush. */
  private callForPairs({ call, takes }: JoinFunction, { start, firstRight, end, window }: Group): boolean {
    const { results, items } = this;
    const { records } = items;
    const key = items.keyOf(start);
    const rights = end - firstRight || 1;
    for (const pairs = (firstRight - start || 1) * rights; this.pair < pairs; this.pair++) {
      if (results.full) return false;
      const left = (this.left = start < firstRight ? start + Math.floor(this.pair / rights) : MISSING);
      const right = (this.right = firstRight < end ? firstRight + (this.pair % rights) : MISSING);
      const either = left === MISSING ? right : left;
      const timestamp = window ? window.end - 1 : Math.max(items.timeOf(either), items.timeOf(Math.max(left, right)));
      results.timeMs = timestamp;
      results.origin = items.originOf(either);
      try {
        const context = window ? { key, timestamp, window } : { key, timestamp };
        const result = call(
          left === MISSING ? null : records[left],
          right === MISSING ? null : records[right],
          context,
        );
        if (takes === "pair") results.push(result);
        else results.pushAll(result);
      } catch (error) {
        this.fail(error);
      }
    }
    this.pair = 0;
    return true;
  }

  private callForGroup({ call }: JoinFunction, { start, firstRight, end, window }: Group): void {
    const { results, items } = this;
    const left = items.records.slice(start, firstRight);
    const right = items.records.slice(firstRight, end);
    this.left = left.length > 0 ? start : MISSING;
    this.right = right.length > 0 ? firstRight : MISSING;
    this.calledGroup = { left, right };
    results.timeMs = window!.end - 1;
    results.origin = items.originOf(start);
    try {
      results.pushAll(call(left, right, { key: items.keyOf(start), timestamp: results.timeMs, window }));
    } catch (error) {
      this.fail(error);
    }
  }

  /** Flink holds a window's records and not its accumulator, so they are all added as it fires. */
  private aggregate({ aggregate }: AggregateNode, { start, end, window }: Group): void {
    const { results, items, context, setAside } = this;
    let accumulator: unknown;
    let last = MISSING;
    for (let item = start; item < end; item++) {
      if (setAside.size > 0 && setAside.has(items.nameOf(item))) continue;
      try {
        accumulator = aggregate.add(
          items.records[item],
          last === MISSING ? aggregate.createAccumulator() : accumulator,
        );
        last = item;
      } catch (error) {
        context.fail(error, items.records[item], items.originOf(item));
        if (setAside.add(items.nameOf(item)).size > MOST_REMEMBERED) setAside.delete(setAside.values().next().value!);
      }
    }
    if (last === MISSING) return;
    const timestamp = (results.timeMs = window!.end - 1);
    results.origin = items.originOf(last);
    try {
      results.push(aggregate.getResult(accumulator, { key: items.keyOf(start), timestamp, window: window! }));
    } catch (error) {
      context.failOnResult(error, accumulator, [results.origin]);
    }
  }

  private fail(error: unknown): void {
    const { items, left, right } = this;
    const recordOf = (item: number): unknown => (item === MISSING ? null : items.records[item]);
    const origins = [left, right].flatMap((item) => (item === MISSING ? [] : items.originOf(item)));
    this.context.failOnResult(error, this.calledGroup ?? { left: recordOf(left), right: recordOf(right) }, origins);
  }
}
