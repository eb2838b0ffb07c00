import { type Batch, batchOf, newColumns, type Progress } from "../../core/batch.js";
import { NO_HASH } from "../../core/keys.js";
import type { HashedBatch } from "./held-rows.js";
import type { RowKeys } from "./row-keys.js";

const columns = newColumns();

/** The rows as a keyed step would have had them, for the watcher that makes hints. It holds until the next call. */
export function evidenceOf(held: HashedBatch, rowKeys: RowKeys, progress: Progress): Batch {
  const values = new Array<unknown>(held.length);
  for (let index = 0; index < held.length; index++) {
    held.copyRecord(index, values, columns, index);
    columns.times[index] = held.timeAt(index);
  }
  const hashes = rowKeys.hashesOf(held.side, held.pack, held.fields, columns.rows.subarray(0, held.length));
  const keys = values.map((_, index) => (hashes[index] === NO_HASH ? null : undefined));
  return batchOf(progress, { ...columns, values, keys, hashes, makeKey: (_, index) => rowKeys.keyOf(held, index) });
}
