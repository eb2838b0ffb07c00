import type { SideLedger } from "../../core/ledger.js";
import { grown } from "../../state/growable.js";
import { indexOfPlace, type TimeOrder } from "../../state/time-order.js";

/** Enough that a pass over them outweighs bringing its table into the cache. */
const LEAST_NEW = 2 ** 16;

/** A stretch of both inputs in time order, as columns: what may still find a partner, and then what is new. */
export class Stretch {
  length = 0;
  firstNew = 0;
  times = new Float64Array(0);
  /** As TimeOrder has them. */
  places = new Int32Array(0);
  hashes = new Int32Array(0);
  sides = new Uint8Array(0);
  /** 1 for a record that has had no partner. */
  alone = new Uint8Array(0);

  constructor(
    readonly order: TimeOrder,
    private readonly ledgers: readonly SideLedger[],
  ) {}

  /** False at the end of the input. */
  extend(): boolean {
    const { times, places } = this.order.nextPlaces(Math.max(LEAST_NEW, 2 * this.length));
    this.firstNew = this.length;
    this.length += places.length;
    if (this.length > this.times.length) this.grow();
    this.times.set(times, this.firstNew);
    this.places.set(places, this.firstNew);
    this.alone.fill(1, this.firstNew, this.length);
    const rights = this.fetchColumns();
    for (const [side, count] of [places.length - rights, rights].entries()) {
      this.ledgers[side].received += count;
      this.ledgers[side].held += count;
    }
    return places.length > 0;
  }

  markMatched(side: number, at: number): void {
    const ledger = this.ledgers[side];
    ledger.held -= this.alone[at];
    ledger.matched += this.alone[at];
    this.alone[at] = 0;
  }

  /** Lets go of each side's records up to that side's time. */
  dropUpTo(limitsMs: Float64Array): void {
    const { times, places, hashes, sides, alone, order, length } = this;
    const unmatched = new Int32Array(2);
    let to = 0;
    for (let at = 0; at < length; at++) {
      if (times[at] <= limitsMs[sides[at]]) {
        unmatched[sides[at]] += alone[at];
        order.release(places[at]);
        continue;
      }
      times[to] = times[at];
      places[to] = places[at];
      hashes[to] = hashes[at];
      sides[to] = sides[at];
      alone[to++] = alone[at];
    }
    this.length = to;
    for (const [side, count] of unmatched.entries()) {
      this.ledgers[side].held -= count;
      this.ledgers[side].unmatched += count;
    }
  }

  /** Returns how many of the new records are of the right side. */
  private fetchColumns(): number {
    const { places, hashes, sides, order, length } = this;
    let rights = 0;
    for (let at = this.firstNew; at < length; at++) {
      const batch = order.batchAt(places[at]);
      hashes[at] = batch.hashes![indexOfPlace(places[at])];
      rights += sides[at] = batch.firstSide;
    }
    return rights;
  }

  private grow(): void {
    this.times = grown(this.times, this.length);
    this.places = grown(this.places, this.length);
    this.hashes = grown(this.hashes, this.length);
    this.sides = grown(this.sides, this.length);
    this.alone = grown(this.alone, this.length);
  }
}
