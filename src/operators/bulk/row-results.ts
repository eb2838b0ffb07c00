import { type Batch, BATCH_SIZE, batchOf, type Progress } from "../../data/batch.js";
import type { JoinFunction } from "../../plan/nodes.js";
import type { HeldRows } from "./held-rows.js";

/** The place of a missing side. */
export const MISSING = -1;

/** Makes a batch of a join's results from the places of their rows. */
export class RowResults {
  private length = 0;
  private values = new Array<unknown>(BATCH_SIZE);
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
    this.times[at] = timeMs;
    this.origins[at] = this.rows.originAt(left === MISSING ? right : left);
    this.values[at] = this.call(this.recordAt(left), this.recordAt(right), { timestamp: timeMs });
  }

  take(progress: Progress): Batch {
    const { values, times, origins } = this;
    values.length = this.length;
    this.values = new Array<unknown>(BATCH_SIZE);
    this.length = 0;
    return batchOf(progress, { values, times, origins });
  }

  private recordAt(place: number): unknown {
    return place === MISSING ? null : this.rows.recordAt(place);
  }
}
