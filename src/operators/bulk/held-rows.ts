import { type Batch, LEFT } from "../../data/batch.js";
import type { RowChunk } from "../../data/chunk.js";
import { StoredBatch } from "../sort/stored-batch.js";
import { batchOfAddress, indexOfAddress, addressOf } from "../sort/addresses.js";

/** Rows of one chunk and side that wait in the sort, with the hashes of their keys. */
export class HashedBatch extends StoredBatch {
  readonly side: number;

  constructor(
    batch: Batch,
    readonly chunk: RowChunk,
    /** The chunk's numbers for the fields of the key. */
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
    this.firstRight = addressOf(batches.filter(({ side }) => side === LEFT).length, 0);
  }

  batchAt(place: number): HashedBatch {
    return this.batches[batchOfAddress(place)];
  }

  timeAt(place: number): number {
    return this.batchAt(place).timeAt(indexOfAddress(place));
  }

  originAt(place: number): number {
    return this.batchAt(place).originAt(indexOfAddress(place));
  }

  recordAt(place: number): unknown {
    const batch = this.batchAt(place);
    return batch.chunk.record(batch.rowAt(indexOfAddress(place)));
  }

  /** Reads a little of the row, to bring it into the cache. */
  touch(place: number): number {
    const batch = this.batchAt(place);
    return batch.chunk.touch(batch.rowAt(indexOfAddress(place)));
  }
}
