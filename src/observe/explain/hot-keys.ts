import { type Batch, keyAt } from "../../data/batch.js";
import { keyText } from "./key-text.js";

const HITS_PER_STRIDE = 4000;
/** The strides are primes, so that keys which take turns are all seen. */
const STRIDES = [1, 13, 127, 1021];
const LEAST_HITS = 4;
const MOST_KEYS = 1000;
const SHOWN = 8;

/** Estimates which keys have the most records. It counts every record at first, and later ever fewer. */
export class HotKeys {
  private readonly counts = new Map<string, number>();
  private hits = 0;
  private next = 0;

  add(batch: Batch): void {
    const { keys } = batch;
    const stride = this.stride;
    for (; this.next < keys.length; this.next += stride, this.hits++) {
      if (keys[this.next] === null) continue;
      const key = keyText(keyAt(batch, this.next));
      this.counts.set(key, (this.counts.get(key) ?? 0) + stride);
    }
    this.next -= keys.length;
    if (this.counts.size > MOST_KEYS) for (const [key] of this.sorted().slice(MOST_KEYS / 4)) this.counts.delete(key);
  }

  /** A key that the stride has hit only once or twice is there by chance. */
  top(): [string, number][] {
    const least = this.stride > 1 ? LEAST_HITS * this.stride : 0;
    return this.sorted()
      .slice(0, SHOWN)
      .filter(([, count]) => count >= least);
  }

  private get stride(): number {
    return STRIDES[Math.min(STRIDES.length - 1, Math.floor(this.hits / HITS_PER_STRIDE))];
  }

  private sorted(): [string, number][] {
    return [...this.counts].sort(([, a], [, b]) => b - a);
  }
}
