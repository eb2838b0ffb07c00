import { NO_HASH } from "../../core/keys.js";
import type { IntervalReach } from "../keyed/interval-reach.js";
import type { Stretch } from "./stretch.js";

/** Before every record of a stretch. */
export const END = -1;

/**
 * Finds, for each new record of a stretch, the earlier ones of the other side that have its hash and are within reach.
 * Each side's records are chained from the newest in a bucket to the oldest, so a search ends at the first that is too
 * old. Every pass is a short loop over the whole stretch, during which what it needs stays in the cache.
 */
export class HashChains {
  /** The records that may have a partner, and for each the newest two of those that may be one, or END. */
  count = 0;
  seekers = new Int32Array(0);
  firsts = new Int32Array(0);
  seconds = new Int32Array(0);
  // By record: the one before it in its bucket, where its own search starts, and the oldest that is within its reach.
  private older = new Int32Array(0);
  private starts = new Int32Array(0);
  private oldest = new Int32Array(0);
  /** By bucket and side. */
  private newest = new Int32Array(0);

  constructor(
    private readonly stretch: Stretch,
    private readonly reach: IntervalReach,
  ) {}

  build(): void {
    const { length } = this.stretch.times;
    if (length > this.older.length) {
      const column = (): Int32Array<ArrayBuffer> => new Int32Array(length);
      [this.seekers, this.firsts, this.seconds] = [column(), column(), column()];
      [this.older, this.starts, this.oldest] = [column(), column(), column()];
    }
    const size = 2 ** Math.ceil(Math.log2(4 * this.findOldest() + 2));
    if (size > this.newest.length) this.newest = new Int32Array(size);
    this.newest.fill(END, 0, size);
    this.link(size - 2);
    this.count = this.seek(this.listSeekers());
  }

  /** The next that may be a partner of the seeker, or END. */
  after(seeker: number, candidate: number): number {
    const { older } = this;
    const { hashes } = this.stretch;
    for (let at = older[candidate]; at >= this.oldest[seeker]; at = older[at]) {
      if (hashes[at] === hashes[seeker]) return at;
    }
    return END;
  }

  /** Returns the most records that lie within the reach of one. */
  private findOldest(): number {
    const { oldest } = this;
    const { times, sides, firstNew, length } = this.stretch;
    const [leftFromMs, rightFromMs] = this.reach.fromMs;
    let most = 0;
    for (let at = firstNew, ofLeft = 0, ofRight = 0; at < length; at++) {
      while (ofLeft < at && times[ofLeft] < times[at] + leftFromMs) ofLeft++;
      while (ofRight < at && times[ofRight] < times[at] + rightFromMs) ofRight++;
      oldest[at] = ofLeft + (ofRight - ofLeft) * sides[at];
      if (at - oldest[at] > most) most = at - oldest[at];
    }
    return most;
  }

  private link(mask: number): void {
    const { older, starts, newest } = this;
    const { times, hashes, sides, length } = this.stretch;
    // Where partners are always some time apart, a record stays out of its chain for that long.
    const gapMs = Math.min(0, ...this.reach.toMs);
    for (let at = 0, linked = 0; at < length; at++) {
      for (; linked < at && times[linked] <= times[at] + gapMs; linked++) {
        if (hashes[linked] === NO_HASH) continue;
        const bucket = (hashes[linked] & mask) | sides[linked];
        older[linked] = newest[bucket];
        newest[bucket] = linked;
      }
      starts[at] = newest[(hashes[at] & mask) | (sides[at] ^ 1)];
    }
  }

  /** Without a branch, which would be mispredicted half the time. */
  private listSeekers(): number {
    const { seekers, starts, oldest } = this;
    const { firstNew, length } = this.stretch;
    let count = 0;
    for (let at = firstNew; at < length; count += (oldest[at] - starts[at++] - 1) >>> 31) seekers[count] = at;
    return count;
  }

  private seek(listed: number): number {
    const { seekers, firsts, seconds, starts } = this;
    const { hashes } = this.stretch;
    let count = 0;
    for (let at = 0; at < listed; at++) {
      const seeker = seekers[at];
      const start = starts[seeker];
      const first = hashes[start] === hashes[seeker] ? start : this.after(seeker, start);
      if (first === END) continue;
      seekers[count] = seeker;
      firsts[count] = first;
      seconds[count++] = this.after(seeker, first);
    }
    return count;
  }
}
