import type { Batch } from "../../core/batch.js";
import { hashKey, hashWithPart, keysEqual, NO_HASH } from "../../core/keys.js";
import type { RowPack } from "../../core/pack.js";
import { type Reader, readerOf } from "../selectors.js";

/** The keys of a join that names its fields, hashed and compared where they lie in the rows. */
export class RowKeys {
  private readonly fields: readonly (readonly string[])[];
  private readonly readers: readonly Reader[];

  /** By side. */
  constructor(private readonly selectors: readonly (string | readonly string[])[]) {
    this.fields = selectors.map((selector) => [selector].flat());
    this.readers = selectors.map(readerOf);
  }

  keyOf(side: number, pack: RowPack, row: number): unknown {
    return this.readers[side](pack, row);
  }

  /** As `hashKey` gives them, and NO_HASH for a missing key. Undefined if a key is not text. */
  hashesOf({ values, rows, sides }: Batch, pack: RowPack): Int32Array | undefined {
    const [side] = sides;
    const [first, ...more] = this.fields[side].map((field) => pack.hashesOf(field, rows, values.length));
    const hashes = typeof this.selectors[side] === "string" ? first : combined([first, ...more]);
    for (let index = hashes.indexOf(NO_HASH); index >= 0; index = hashes.indexOf(NO_HASH, index + 1)) {
      const key = this.keyOf(side, pack, rows[index]);
      const parts = typeof this.selectors[side] === "string" ? [key] : (key as unknown[]);
      if (parts.some((part) => typeof part !== "string" && part !== null && part !== undefined)) return undefined;
      if (parts.every((part) => typeof part === "string")) hashes[index] = hashKey(key) || NO_HASH + 1;
    }
    return hashes;
  }

  areEqual(left: RowPack, leftRow: number, right: RowPack, rightRow: number): boolean {
    const leftFields = this.fields[0];
    const rightFields = this.fields[1];
    let areSame = leftFields.length === rightFields.length;
    for (let at = 0; areSame && at < leftFields.length; at++) {
      areSame = left.hasSameBytes(leftRow, leftFields[at], right, rightRow, rightFields[at]);
    }
    // The same text may be written in two ways.
    return areSame || keysEqual(this.keyOf(0, left, leftRow), this.keyOf(1, right, rightRow));
  }
}

function combined(parts: readonly Int32Array[]): Int32Array {
  return parts[0].map((_, index) => {
    let hash: number | undefined;
    for (const part of parts) {
      if (part[index] === NO_HASH) return NO_HASH;
      hash = hashWithPart(hash, part[index]);
    }
    return hash!;
  });
}
