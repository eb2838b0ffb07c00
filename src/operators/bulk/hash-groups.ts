import { BATCH_SIZE } from "../../data/batch.js";
import { NO_HASH } from "../../data/keys.js";
import { keepLoads } from "../../data/prefetch.js";
import { addressOf } from "../sort/addresses.js";
import type { HeldRows } from "./held-rows.js";

const ENTRIES_PER_ROW = 1.25;
const homes = new Int32Array(BATCH_SIZE);

/**
 * Lists the rows in groups, in the order of each group's first row, and in their own order within it. All rows of a key
 * are in one group, and now and then those of another. A row without a key is a group of its own.
 */
export class HashGroups {
  count = 0;
  /** Groups are numbered from 1, and each starts where the one before it ends. */
  readonly ends: Int32Array;
  /**
   * At first it is the table that finds a hash's group. An entry is then that group's number, with bits of the hash
   * above it. Open addressing.
   */
  readonly places: Int32Array;
  private readonly numberMask: number;

  constructor(private readonly rows: HeldRows) {
    this.ends = new Int32Array(rows.size + 1);
    this.places = new Int32Array(Math.ceil(rows.size * ENTRIES_PER_ROW) + 1);
    this.numberMask = -1 >>> Math.clz32(rows.size | 1);
  }

  /** It yields after each batch. It spoils the batches' hashes, to save a list as long. */
  *build(): Generator<void> {
    const { batches } = this.rows;
    // Fresh memory that is read before it is written costs two page faults.
    this.places.fill(0);
    for (const { hashes } of batches) {
      this.ends.fill(0, this.count + 1, this.count + 1 + hashes.length);
      this.findHomes(hashes);
      yield this.number(hashes);
    }
    this.turnSizesToStarts();
    for (const [batch, { hashes: numbers }] of batches.entries()) yield this.list(numbers, addressOf(batch, 0));
  }

  /** The table is far larger than the cache, so this also fetches the entries, many at once. */
  private findHomes(hashes: Int32Array): void {
    const { places: table } = this;
    const scale = table.length / 2 ** 32;
    for (let index = 0; index < hashes.length; index++) homes[index] = (hashes[index] >>> 0) * scale;
    let sum = 0;
    for (let index = 0; index < hashes.length; index++) sum ^= table[homes[index]];
    keepLoads(sum);
  }

  /** Replaces each hash by the number of its group, and counts the groups' sizes in `ends`. */
  private number(hashes: Int32Array): void {
    const { places: table, ends: sizes } = this;
    const numberMask = this.numberMask | 0;
    let count = this.count;
    for (let index = 0; index < hashes.length; index++) {
      const hash = hashes[index];
      // The low bits, since the high ones chose the home.
      const mark = Math.imul(hash, numberMask + 1);
      let at = homes[index];
      let entry = hash === NO_HASH ? ++count : table[at];
      while (hash !== NO_HASH && entry !== 0 && (entry & ~numberMask) !== mark) {
        at = at + 1 < table.length ? at + 1 : 0;
        entry = table[at];
      }
      if (entry === 0) table[at] = entry = mark | ++count;
      sizes[(hashes[index] = entry & numberMask)]++;
    }
    this.count = count;
  }

  private turnSizesToStarts(): void {
    const { ends, count } = this;
    for (let group = 1, start = 0; group <= count; group++) {
      const size = ends[group];
      ends[group] = start;
      start += size;
    }
  }

  private list(numbers: Int32Array, firstPlace: number): void {
    const { places, ends } = this;
    for (let index = 0; index < numbers.length; index++) places[ends[numbers[index]]++] = firstPlace + index;
  }
}
