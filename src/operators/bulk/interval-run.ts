import { type Batch, BATCH_SIZE, END_OF_TIME, LEFT, type Progress, RIGHT, SIDE_NAMES } from "../../core/batch.js";
import type { Lane } from "../../core/lane.js";
import { keepLoads } from "../../core/prefetch.js";
import { givesLeftRecords, type IntervalJoinNode, keepsUnmatched } from "../../plan/nodes.js";
import { indexOfPlace, type TimeOrder } from "../../state/time-order.js";
import { reachOf } from "../keyed/interval-reach.js";
import type { KeyedScope } from "../keyed/scope.js";
import { showEvidence } from "./evidence.js";
import { END, HashChains } from "./hash-chains.js";
import { MISSING, RowCalls } from "./row-calls.js";
import type { RowKeys } from "./row-keys.js";
import { Stretch } from "./stretch.js";

/** So many pairs are fetched at once, and their rows are still in the cache when they are written. */
const FETCHED = BATCH_SIZE / 2;

/** Runs an interval join over rows that are all in memory. It gives the rows of IntervalJoin, in its order of time. */
export class IntervalRun {
  readonly stretch: Stretch;
  private readonly chains: HashChains;
  private readonly calls: RowCalls;
  /** By side: how far the watermark must pass a record before it goes. */
  private readonly lifeMs: Float64Array;
  private readonly keepsUnmatched: readonly boolean[];
  private readonly givesPairs: boolean;
  // Among the chains' seekers: the next to take, and the first whose rows have not been fetched.
  private next = 0;
  private fetched = 0;
  private readonly fetchedPlaces = new Int32Array(2 * FETCHED);
  /** By side, for one that keeps its unmatched: the next record that may give such a row, and when. */
  private readonly expiring = new Int32Array(2);
  private readonly dueMs = new Float64Array(2);

  constructor(
    private readonly node: IntervalJoinNode,
    private readonly scope: KeyedScope,
    private readonly order: TimeOrder,
    private readonly keys: RowKeys,
  ) {
    const reach = reachOf(node);
    this.stretch = new Stretch(order, scope.ledgers);
    this.chains = new HashChains(this.stretch, reach);
    this.calls = new RowCalls(node.join, order, keys, scope.context);
    this.lifeMs = reach.toMs.map((toMs) => Math.max(0, toMs + 1));
    this.keepsUnmatched = SIDE_NAMES.map((side) => keepsUnmatched(node.type, side));
    this.givesPairs = !givesLeftRecords(node.type);
  }

  *results(lane: Lane): Generator<Batch> {
    const { stretch, scope, calls } = this;
    const progress = (): Progress => ({ lane, watermarkMs: scope.outputWatermarkMs, idle: false });
    for (let hasMore = true; hasMore;) {
      hasMore = stretch.extend();
      const watermarkMs = hasMore ? stretch.times[stretch.length - 1] - 1 : END_OF_TIME;
      showEvidence(stretch, this.keys, scope.watcher, progress());
      this.chains.build();
      this.next = this.fetched = 0;
      for (const side of [LEFT, RIGHT]) this.expireNext(side, 0);
      while (this.listRows(watermarkMs)) yield* calls.run(progress());
      yield* calls.run(progress());
      scope.watermarkMs = watermarkMs;
      if (hasMore) scope.outputWatermarkMs = watermarkMs - lane.lagMs;
      // Before the records go, since an iterable of results may yet fail for them.
      yield* calls.finish(progress());
      stretch.dropUpTo(this.lifeMs.map((lifeMs) => watermarkMs - lifeMs));
    }
  }

  /** Lists up to a batch of rows. False once the stretch has no more up to the watermark. */
  private listRows(watermarkMs: number): boolean {
    const { chains, calls, dueMs } = this;
    const { times } = this.stretch;
    for (let steps = 0; calls.length < BATCH_SIZE && steps < 4 * BATCH_SIZE; steps++) {
      const hasSeeker = this.next < chains.count;
      const reachedMs = hasSeeker ? times[chains.seekers[this.next]] - 1 : watermarkMs;
      if (dueMs[LEFT] <= reachedMs || dueMs[RIGHT] <= reachedMs)
        this.expire(dueMs[LEFT] <= dueMs[RIGHT] ? LEFT : RIGHT);
      else if (hasSeeker) this.pairUp(this.next++);
      else return false;
    }
    return true;
  }

  private pairUp(number: number): void {
    const { chains, calls } = this;
    if (number === this.fetched) this.fetch();
    const seeker = chains.seekers[number];
    const firstRow = calls.length;
    if (!this.match(seeker, chains.firsts[number])) return;
    let partner = chains.seconds[number];
    while (partner !== END && this.match(seeker, partner)) partner = chains.after(seeker, partner);
    if (calls.length > firstRow + 1) calls.reverseFrom(firstRow);
  }

  /** False if no earlier record need be looked at. */
  private match(seeker: number, partner: number): boolean {
    const { stretch, order } = this;
    const { places, times } = stretch;
    const side = stretch.sides[seeker];
    // Swaps the two if the seeker is the right one, without a branch that would be mispredicted.
    const swap = (seeker ^ partner) & -side;
    const left = seeker ^ swap;
    const right = partner ^ swap;
    const leftBatch = order.batchAt(places[left]);
    const rightBatch = order.batchAt(places[right]);
    const leftRow = leftBatch.rowAt(indexOfPlace(places[left]));
    const rightRow = rightBatch.rowAt(indexOfPlace(places[right]));
    if (!this.keys.areEqual(leftBatch.pack!, leftRow, rightBatch.pack!, rightRow)) return true;
    // Those before a record that has had a partner have had one too. That saves a hot key from visiting every pair.
    const goesOn = this.givesPairs || stretch.alone[partner] === 1;
    if (this.givesPairs) this.calls.add(places[left], places[right], times[seeker]);
    else if (this.node.type === "semi" && stretch.alone[left] === 1) this.calls.add(places[left], MISSING, times[left]);
    stretch.markMatched(LEFT, left);
    stretch.markMatched(RIGHT, right);
    return goesOn;
  }

  /** Brings the rows of the next seekers and their first partners into the cache. */
  private fetch(): void {
    const { fetchedPlaces, order } = this;
    const { seekers, firsts, count } = this.chains;
    const { places } = this.stretch;
    const end = Math.min(count, this.fetched + FETCHED);
    let length = 0;
    for (let number = this.fetched; number < end; number++) {
      fetchedPlaces[length++] = places[seekers[number]];
      fetchedPlaces[length++] = places[firsts[number]];
    }
    let sum = 0;
    for (let at = 0; at < length; at++) {
      const batch = order.batchAt(fetchedPlaces[at]);
      sum ^= batch.pack!.touch(batch.rowAt(indexOfPlace(fetchedPlaces[at])));
    }
    keepLoads(sum);
    this.fetched = end;
  }

  private expire(side: number): void {
    const { alone, places, times } = this.stretch;
    const at = this.expiring[side];
    if (alone[at] === 1)
      this.calls.add(side === LEFT ? places[at] : MISSING, side === LEFT ? MISSING : places[at], times[at]);
    this.expireNext(side, at + 1);
  }

  private expireNext(side: number, from: number): void {
    const { sides, alone, times, length } = this.stretch;
    let at = this.keepsUnmatched[side] ? from : length;
    while (at < length && (alone[at] & (sides[at] ^ side ^ 1)) === 0) at++;
    this.expiring[side] = at;
    this.dueMs[side] = at < length ? times[at] + this.lifeMs[side] : Infinity;
  }
}
