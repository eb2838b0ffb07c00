import { type Batch, packOf } from "../../core/batch.js";
import type { Lane } from "../../core/lane.js";
import type { IntervalJoinNode } from "../../plan/nodes.js";
import type { TimeOrder } from "../../state/time-order.js";
import type { KeyedScope } from "../keyed/scope.js";
import { namesFields } from "../selectors.js";
import { IntervalRun } from "./interval-run.js";
import { RowKeys } from "./row-keys.js";

/**
 * Batch mode's short way for an interval join of files. It takes all that the sort holds, and joins the rows where
 * they lie. That needs rows that are still bytes, keys that are text, and no watcher of single records.
 */
export class BulkJoin {
  /** Undefined once the records must go the usual way. */
  private keys: RowKeys | undefined;
  private run: IntervalRun | undefined;

  constructor(
    private readonly node: IntervalJoinNode,
    private readonly scope: KeyedScope,
  ) {
    this.keys = node.keys.every(namesFields) ? new RowKeys(node.keys) : undefined;
  }

  get heldRecords(): number {
    return this.run?.stretch.length ?? 0;
  }

  giveUp(): void {
    this.keys = undefined;
  }

  /** For a batch that the sort is about to hold. By its turn, its rows will have left the cache. */
  hashesOf(batch: Batch): Int32Array | undefined {
    const pack = this.keys && packOf(batch);
    const hashes = pack && this.keys!.hashesOf(batch, pack);
    if (!hashes) this.giveUp();
    return hashes;
  }

  /** False if the sort must give its records as batches. */
  take(order: TimeOrder): boolean {
    this.run = this.keys && new IntervalRun(this.node, this.scope, order, this.keys);
    return this.run !== undefined;
  }

  *results(lane: Lane): Generator<Batch> {
    if (this.run) yield* this.run.results(lane);
    this.run = undefined;
  }
}
