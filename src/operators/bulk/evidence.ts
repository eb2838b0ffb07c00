import { type Batch, BATCH_SIZE, batchOf, type Progress } from "../../core/batch.js";
import { NO_HASH } from "../../core/keys.js";
import type { StepWatcher } from "../../core/watch.js";
import { indexOfPlace } from "../../state/time-order.js";
import type { RowKeys } from "./row-keys.js";
import type { Stretch } from "./stretch.js";

/** Shows the watcher the keys and times of a stretch's new records, from which it makes its hints. */
export function showEvidence(
  stretch: Stretch,
  rowKeys: RowKeys,
  watcher: StepWatcher | undefined,
  progress: Progress,
): void {
  for (let from = stretch.firstNew; from < stretch.length && watcher?.wantsMore(); from += BATCH_SIZE) {
    const to = Math.min(stretch.length, from + BATCH_SIZE);
    const hashes = stretch.hashes.subarray(from, to);
    const keys = new Array<unknown>(to - from);
    for (let index = hashes.indexOf(NO_HASH); index >= 0; index = hashes.indexOf(NO_HASH, index + 1))
      keys[index] = null;
    const makeKey = ({ sides }: Batch, index: number): unknown => {
      const place = stretch.places[from + index];
      const batch = stretch.order.batchAt(place);
      return rowKeys.keyOf(sides[index], batch.pack!, batch.rowAt(indexOfPlace(place)));
    };
    const [times, sides] = [stretch.times.subarray(from, to), stretch.sides.subarray(from, to)];
    watcher.arriving(batchOf(progress, { keys, makeKey, hashes, times, sides }));
  }
}
