import { type Batch, chunkOf } from "../../data/batch.js";
import { hashKey, hashWithPart, isCompleteKey, keysEqual, NO_HASH } from "../../data/keys.js";
import type { RowChunk } from "../../data/chunk.js";
import { type Reader, readerOf } from "../selectors.js";
import { HashedBatch } from "./held-rows.js";

/** The keys of a join that names its fields, hashed and compared where they lie in the rows. */
export class RowKeys {
  private readonly readers: readonly Reader[];

  /** By side. */
  constructor(private readonly selectors: readonly (string | readonly string[])[]) {
    this.readers = selectors.map(readerOf);
  }

  /** For a batch of one side. Undefined unless it is of the command's rows, whose fields are all text. */
  hashed(batch: Batch): HashedBatch | undefined {
    const side = batch.sides[0];
    const chunk = chunkOf(batch);
    if (!chunk || chunk.isCostly) return undefined;
    const fields = [this.selectors[side]].flat().map((name) => chunk.format.fieldNumber(name));
    const hashes = this.hashesOf(side, chunk, fields, batch.rows.subarray(0, batch.values.length));
    return new HashedBatch(batch, chunk, fields, hashes);
  }

  /** As `hashKey` gives them, and NO_HASH for a missing key. */
  hashesOf(side: number, chunk: RowChunk, fields: readonly number[], rows: Int16Array): Int32Array {
    const byField = fields.map((field) => chunk.hashesOf(field, rows));
    const hashes = typeof this.selectors[side] === "string" ? byField[0] : combined(byField);
    for (let index = hashes.indexOf(NO_HASH); index >= 0; index = hashes.indexOf(NO_HASH, index + 1)) {
      const key = this.readers[side](chunk, rows[index]);
      if (isCompleteKey(key, false)) hashes[index] = hashKey(key) || ~NO_HASH;
    }
    return hashes;
  }

  keyOf(batch: HashedBatch, index: number): unknown {
    return this.readers[batch.side](batch.chunk, batch.rowAt(index));
  }

  /** For two keys that are not missing. */
  areEqual(a: HashedBatch, aIndex: number, b: HashedBatch, bIndex: number): boolean {
    const { chunk, fields } = a;
    const aRow = a.rowAt(aIndex);
    const bRow = b.rowAt(bIndex);
    let areSame = fields.length === b.fields.length;
    for (let at = 0; areSame && at < fields.length; at++)
      areSame = chunk.hasSameBytes(aRow, fields[at], b.chunk, bRow, b.fields[at]);
    // The same text may be written in two ways.
    return areSame || keysEqual(this.keyOf(a, aIndex), this.keyOf(b, bIndex));
  }
}

function combined(byField: readonly Int32Array[]): Int32Array {
  return byField[0].map((_, index) => {
    let hash: number | undefined;
    for (const hashes of byField) {
      if (hashes[index] === NO_HASH) return NO_HASH;
      hash = hashWithPart(hash, hashes[index]);
    }
    return hash!;
  });
}
