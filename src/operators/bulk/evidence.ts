import { type Batch, batchOf, LEFT, newColumns, type Progress, RIGHT } from "../../data/batch.js";
import { NO_HASH } from "../../data/keys.js";
import type { StepWatcher } from "../../contracts/watch.js";
import type { HashedBatch, HeldRows } from "./held-rows.js";
import type { RowKeys } from "./row-keys.js";

/** Of each side, the hints see this many batches even if the join is healthy. */
const ALWAYS_SHOWN = 4;

/** Shows the rows to the watcher that makes hints, as a keyed step would have had them. It yields after each batch. */
export class Evidence {
  private readonly unshown: Set<HashedBatch>;
  private readonly columns = newColumns();

  constructor(
    rows: HeldRows,
    private readonly keys: RowKeys,
    private readonly watcher: StepWatcher | undefined,
    private readonly progress: Progress,
  ) {
    this.unshown = new Set(rows.batches.toSorted((a, b) => a.earliestMs - b.earliestMs));
  }

  /** Call before the join. */
  showFirst(): Generator<void> {
    const all = [...this.unshown];
    return this.show([LEFT, RIGHT].flatMap((side) => all.filter((each) => each.side === side).slice(0, ALWAYS_SHOWN)));
  }

  /** Call after it, when the ledger tells whether they are wanted. */
  showRest(): Generator<void> {
    return this.show([...this.unshown]);
  }

  private *show(batches: readonly HashedBatch[]): Generator<void> {
    for (const held of batches) {
      this.unshown.delete(held);
      if (this.watcher?.wantsMore()) yield this.watcher.arriving(this.batchFor(held));
    }
  }

  private batchFor(held: HashedBatch): Batch {
    const { columns } = this;
    const values = new Array<unknown>(held.length);
    for (let index = 0; index < held.length; index++) {
      held.copyRecord(index, values, columns, index);
      columns.times[index] = held.timeAt(index);
    }
    const hashes = this.keys.hashesOf(held.side, held.chunk, held.fields, columns.rows.subarray(0, held.length));
    const keys = values.map((_, index) => (hashes[index] === NO_HASH ? null : undefined));
    const makeKey = (_: Batch, index: number): unknown => this.keys.keyOf(held, index);
    return batchOf(this.progress, { ...columns, values, keys, hashes, makeKey });
  }
}
