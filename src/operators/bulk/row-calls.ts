import { BATCH_SIZE, type Batch, LEFT, type Progress, RIGHT } from "../../core/batch.js";
import type { JoinFunction } from "../../plan/nodes.js";
import { grown } from "../../state/growable.js";
import { indexOfPlace, type TimeOrder } from "../../state/time-order.js";
import type { StepContext } from "../operator.js";
import { Results } from "../results.js";
import type { RowKeys } from "./row-keys.js";

/** The place of a missing side. */
export const MISSING = -1;

/** Lists a join's rows as places in the sort, and calls the user's function for them. */
export class RowCalls {
  length = 0;
  private lefts = new Int32Array(BATCH_SIZE);
  private rights = new Int32Array(BATCH_SIZE);
  private times = new Float64Array(BATCH_SIZE);
  private called = 0;
  private readonly results = new Results((error) => this.fail(error));

  constructor(
    private readonly join: JoinFunction,
    private readonly order: TimeOrder,
    private readonly keys: RowKeys,
    private readonly context: StepContext,
  ) {}

  add(left: number, right: number, timeMs: number): void {
    const at = this.length++;
    if (at === this.lefts.length) this.grow();
    this.lefts[at] = left;
    this.rights[at] = right;
    this.times[at] = timeMs;
  }

  /** Turns round the rows from this one on. */
  reverseFrom(from: number): void {
    for (const column of [this.lefts, this.rights, this.times]) column.subarray(from, this.length).reverse();
  }

  /** Gives the results of all that is listed, none of which is behind the watermark. */
  *run(progress: Progress): Generator<Batch> {
    const { results } = this;
    results.lane = progress.lane;
    results.watermarkMs = progress.watermarkMs;
    for (this.called = 0; this.called < this.length; yield* results.flush()) this.callUntilFull();
    this.length = 0;
  }

  finish(progress: Progress): Generator<Batch> {
    return this.results.finish(progress);
  }

  private callUntilFull(): void {
    const { results, lefts, rights, times, length } = this;
    const { call, takes } = this.join;
    const givesOne = takes === "pair";
    const needsKey = !call.ignoresKey;
    for (let at = this.called; at < length && !results.full; at++) {
      const left = lefts[at];
      const right = rights[at];
      const key = needsKey ? this.keyAt(left, right) : undefined;
      const timestamp = times[at];
      this.called = at + 1;
      results.timeMs = timestamp;
      results.origin = this.originAt(left === MISSING ? right : left);
      try {
        const result = call(this.recordAt(left), this.recordAt(right), { key, timestamp });
        if (givesOne) results.push(result);
        else results.pushAll(result);
      } catch (error) {
        this.fail(error);
      }
    }
  }

  private recordAt(place: number): unknown {
    return place === MISSING ? null : this.order.batchAt(place).recordAt(indexOfPlace(place));
  }

  private originAt(place: number): number {
    return this.order.batchAt(place).originAt(indexOfPlace(place));
  }

  private keyAt(left: number, right: number): unknown {
    const place = left === MISSING ? right : left;
    const batch = this.order.batchAt(place);
    const index = indexOfPlace(place);
    if (batch.hasNoKey(index)) return null;
    return this.keys.keyOf(left === MISSING ? RIGHT : LEFT, batch.pack!, batch.rowAt(index));
  }

  private fail(error: unknown): void {
    const [left, right] = [this.lefts[this.called - 1], this.rights[this.called - 1]];
    const origins = [left, right].filter((place) => place !== MISSING).map((place) => this.originAt(place));
    this.context.failOnResult(error, { left: this.recordAt(left), right: this.recordAt(right) }, origins);
  }

  private grow(): void {
    this.lefts = grown(this.lefts, 0);
    this.rights = grown(this.rights, 0);
    this.times = grown(this.times, 0);
  }
}
