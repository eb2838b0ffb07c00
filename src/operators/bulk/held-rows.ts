import { type Batch, LEFT } from "../../core/batch.js";
import type { RowPack } from "../../core/pack.js";
import { StoredBatch } from "../../state/stored-batch.js";
import { batchOfPlace, indexOfPlace, placeOf } from "../../state/places.js";

/** Rows of one pack and side that wait in the sort, with the hashes of their keys. */
export class HashedBatch extends StoredBatch {
  readonly side: number;

  constructor(
    batch: Batch,
    readonly pack: RowPack,
    /** The pack's numbers for the fields of the key. */
    readonly fields: readonly number[],
    /** NO_HASH for a missing key. HashGroups overwrites them. */
    readonly hashes: Int32Array,
  ) {
    super(batch);
    this.side = batch.sides[0];
  }
}

/** All of a join's rows, each named by its place. The left ones come first, and each side in its input's order. */
export class HeldRows {
  readonly batches: readonly HashedBatch[];
  readonly size: number;
  readonly firstRight: number;

  constructor(batches: readonly HashedBatch[]) {
    this.batches = batches.toSorted((a, b) => a.side - b.side);
    this.size = batches.reduce((sum, { length }) => sum + length, 0);
    this.firstRight = placeOf(batches.filter(({ side }) => side === LEFT).length, 0);
  }

  batchAt(place: number): HashedBatch {
    return this.batches[batchOfPlace(place)];
  }

  timeAt(place: number): number {
    return this.batchAt(place).timeAt(indexOfPlace(place));
  }

  originAt(place: number): number {
    return this.batchAt(place).originAt(indexOfPlace(place));
  }

  recordAt(place: number): unknown {
    const batch = this.batchAt(place);
    return batch.pack.record(batch.rowAt(indexOfPlace(place)));
  }

  /** Reads a little of the row, to bring it into the cache. */
  touch(place: number): number {
    const batch = this.batchAt(place);
    return batch.pack.touch(batch.rowAt(indexOfPlace(place)));
  }
}
