import { BATCH_SIZE } from "../../data/batch.js";
import { keepLoads } from "../../data/prefetch.js";
import { indexOfAddress } from "../sort/addresses.js";
import type { HashGroups } from "./hash-groups.js";
import type { HeldRows } from "./held-rows.js";
import type { RowKeys } from "./row-keys.js";

/** So many rows are fetched at once, and are still in the cache when they are written. */
const FETCHED = BATCH_SIZE;

/** Goes from key to key. It compares the keys themselves, and so parts those that share a group. */
export class KeyCursor {
  readonly places: Int32Array;
  // The key's rows among the places: its lefts from `start`, and then its rights up to `end`.
  start = 0;
  firstRight = 0;
  end = 0;
  private group = 0;
  private groupEnd = 0;
  private fetchedTo = 0;
  private readonly others: number[] = [];

  constructor(
    private readonly rows: HeldRows,
    private readonly groups: HashGroups,
    private readonly keys: RowKeys,
  ) {
    this.places = groups.places;
  }

  /** False if there is no next key. */
  advance(): boolean {
    const { rows, places, others } = this;
    const start = (this.start = this.end);
    if (start === rows.size) return false;
    if (start === this.groupEnd) this.groupEnd = this.groups.ends[++this.group];
    const first = rows.batchAt(places[start]);
    const firstIndex = indexOfAddress(places[start]);
    let end = start;
    let firstRight = start;
    for (let at = start; at < this.groupEnd; at++) {
      if (at === this.fetchedTo) this.fetch();
      const place = places[at];
      if (at === start || this.keys.areEqual(first, firstIndex, rows.batchAt(place), indexOfAddress(place))) {
        places[end++] = place;
        if (place < rows.firstRight) firstRight = end;
      } else others.push(place);
    }
    if (end < this.groupEnd) places.set(others.splice(0), end);
    this.firstRight = firstRight;
    this.end = end;
    return true;
  }

  private fetch(): void {
    const { rows, places } = this;
    const end = Math.min(rows.size, this.fetchedTo + FETCHED);
    let sum = 0;
    for (let at = this.fetchedTo; at < end; at++) sum ^= rows.touch(places[at]);
    keepLoads(sum);
    this.fetchedTo = end;
  }
}
