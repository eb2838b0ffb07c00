import { type Batch, BATCH_SIZE, batchOf, type Progress } from "../../core/batch.js";
import type { JoinFunction } from "../../plan/nodes.js";
import type { HeldRows } from "./held-rows.js";

/** The place of a missing side. */
export const MISSING = -1;

/** Lists a batch of a join's rows as places, and then makes their results. */
export class RowResults {
  private length = 0;
  private readonly lefts = new Int32Array(BATCH_SIZE);
  private readonly rights = new Int32Array(BATCH_SIZE);
  private readonly times = new Float64Array(BATCH_SIZE);
  private readonly origins = new Float64Array(BATCH_SIZE);

  constructor(
    private readonly call: JoinFunction["call"],
    private readonly rows: HeldRows,
  ) {}

  get isFull(): boolean {
    return this.length === BATCH_SIZE;
  }

  add(left: number, right: number, timeMs: number): void {
    const at = this.length++;
    this.lefts[at] = left;
    this.rights[at] = right;
    this.times[at] = timeMs;
  }

  take(progress: Progress): Batch {
    const { call, rows, lefts, rights, times, origins } = this;
    const values = new Array<unknown>(this.length);
    for (let at = 0; at < values.length; at++) {
      const left = lefts[at];
      const right = rights[at];
      origins[at] = rows.originAt(left === MISSING ? right : left);
      values[at] = call(this.recordAt(left), this.recordAt(right), { timestamp: times[at] });
    }
    this.length = 0;
    return batchOf(progress, { values, times, origins });
  }

  private recordAt(place: number): unknown {
    return place === MISSING ? null : this.rows.recordAt(place);
  }
}
