// Which records a tracer follows.
import { type Batch, keyAt } from "../../data/batch.js";
import { folded, keyText } from "./key-text.js";
import { RANKS } from "./sample.js";

export interface Picker {
  picks(batch: Batch, index: number): boolean;
  /** True once it has passed over a record that it would like to have picked. */
  readonly hasGaps: boolean;
}

export function keyPicker(wanted: string): Picker {
  return { hasGaps: false, picks: (batch, index) => keyText(keyAt(batch, index)) === wanted };
}

export function similarKeyPicker(wanted: string): Picker {
  const look = folded(wanted);
  const picks: Picker["picks"] = (batch, index) => {
    const text = keyText(keyAt(batch, index));
    return text !== wanted && batch.keys[index] !== null && folded(text) === look;
  };
  return { hasGaps: false, picks };
}

/** A small job is shown whole. In a fast one, the rate is low enough that the history spans most of a minute. */
const BURST = 5000;
const PER_SECOND = 100;
const FOLLOWED_PER_SECOND = 500;
const AFTER_HALVING = 200;
/** Of each side, so that a hot key cannot use up a fixed rate's budget. */
const MOST_OF_A_KEY = 200;

/** Picks all records while they are few, and then all those of ever fewer keys, so that pairs stay together. */
export class SamplePicker implements Picker {
  hasGaps = false;
  /** A key that is picked whatever its rank. */
  followed: string | undefined;
  private belowRank = RANKS;
  private leastRank = RANKS;
  private budget = BURST;
  private followedBudget = BURST;
  private refilledAtMs = performance.now();
  /** Set once the rate is fixed: by rank and side, how many records were picked. */
  private picked: Map<number, number> | undefined;

  /**
   * A batch join takes one side whole before the other, so a rate that changed on the way would part the pairs. This
   * one leaves over half the budget to the second side.
   */
  fixRate(firstRecords: number): void {
    this.picked = new Map();
    this.belowRank = Math.min(RANKS, Math.ceil((RANKS * 0.4 * BURST) / firstRecords));
    this.hasGaps = this.belowRank < RANKS;
  }

  /** Call once for each batch. */
  refill(): void {
    if (this.picked) return;
    const seconds = (performance.now() - this.refilledAtMs) / 1000;
    this.refilledAtMs += seconds * 1000;
    this.followedBudget = Math.min(BURST, this.followedBudget + seconds * FOLLOWED_PER_SECOND);
    this.budget = Math.min(BURST, this.budget + seconds * PER_SECOND);
    for (; this.belowRank < RANKS && this.budget > 4 * AFTER_HALVING; this.budget -= AFTER_HALVING) this.belowRank *= 2;
  }

  picks(batch: Batch, index: number): boolean {
    const { keys, hashes } = batch;
    const rank = hashes[index] >>> 2;
    if (this.followed !== undefined && this.followedBudget >= 1 && keyText(keyAt(batch, index)) === this.followed) {
      this.followedBudget--;
      return true;
    }
    if (this.picked) return this.takeAtFixedRate(rank, batch.sides[index], this.picked);
    // A missing key has no hash.
    return rank < this.belowRank && (keys[index] === null ? this.belowRank === RANKS && this.spend() : this.take(rank));
  }

  private takeAtFixedRate(rank: number, side: number, picked: Map<number, number>): boolean {
    // The first key is always picked, or a job with a few busy keys might show nothing.
    if (this.leastRank === RANKS) this.leastRank = rank;
    if (rank >= this.belowRank && rank !== this.leastRank) return false;
    const count = picked.get(rank * 2 + side) ?? 0;
    picked.set(rank * 2 + side, count + 1);
    return (this.belowRank === RANKS || count < MOST_OF_A_KEY) && this.spend();
  }

  private take(rank: number): boolean {
    this.leastRank = Math.min(this.leastRank, rank);
    // One key always stays, or a job with a few busy keys would show nothing.
    if (this.budget < 1 && this.belowRank >> 1 > this.leastRank) {
      this.belowRank >>= 1;
      this.budget = AFTER_HALVING;
      this.hasGaps = true;
    }
    return this.spend();
  }

  private spend(): boolean {
    if (this.budget < 1) {
      this.hasGaps = true;
      return false;
    }
    this.budget--;
    return true;
  }
}
