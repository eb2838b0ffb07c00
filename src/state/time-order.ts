import { BATCH_SIZE, type Columns } from "../core/batch.js";
import { compareOrigins } from "../core/origin.js";
import type { StoredBatch, Waiting } from "./stored-batch.js";
import { TimerQueue } from "./timer-queue.js";

const INDEX_BITS = Math.log2(BATCH_SIZE) | 0;
const INDEX_MASK = BATCH_SIZE - 1;

/**
 * Gives the records of many batches in time order. A batch enters the queue only when its earliest record is due.
 * So input that is nearly in order keeps the queue small, and sorted runs on disk are merged a block at a time.
 */
export class TimeOrder {
  /** The numbers of the batches that have yet to enter the queue, the next one last. */
  private readonly numbers: number[];
  /** By seat, the batches that have records in the queue, and their numbers. Seats are used again. */
  private readonly seated: (StoredBatch | undefined)[] = [];
  private readonly seatedNumbers: number[] = [];
  private readonly freeSeats: number[] = [];
  /** Holds places: `seat * BATCH_SIZE + index`. */
  private readonly queue = new TimerQueue();
  private readonly places = new Int32Array(BATCH_SIZE);
  private limitMs = -Infinity;
  /** The places of one time that are still to give, the next one last. */
  private ties: number[] = [];
  private timeMs = -Infinity;

  constructor(
    /** It empties this as it goes. */
    private readonly waiting: (Waiting | undefined)[],
    /** Whether equal times go by their place in the input, so that threads and spills cannot change the order. */
    private readonly ordersTies: boolean,
  ) {
    this.numbers = [...waiting.keys()].sort((a, b) => waiting[b]!.earliestMs - waiting[a]!.earliestMs || b - a);
  }

  /** Fills the columns but for the watermarks, and gives the values. There are none at the end. */
  next(columns: Columns): unknown[] {
    const { seated, places } = this;
    const length = this.ordersTies ? this.popInOrder(columns.times) : this.popMany(columns.times);
    const values = new Array<unknown>(length);
    for (let at = 0; at < length; at++) {
      const seat = places[at] >> INDEX_BITS;
      const batch = seated[seat]!;
      batch.copyRecord(places[at] & INDEX_MASK, values, columns, at);
      if (--batch.unsent > 0) continue;
      seated[seat] = undefined;
      this.freeSeats.push(seat);
    }
    return values;
  }

  private popMany(times: Float64Array): number {
    for (let length = 0; ; this.enterNext()) {
      length = this.queue.popMany(this.limitMs, this.places, times, length);
      if (length === BATCH_SIZE || this.numbers.length === 0) return length;
    }
  }

  private popInOrder(times: Float64Array): number {
    let length = 0;
    for (let place; length < BATCH_SIZE && (place = this.ties.pop() ?? this.popTies()) !== undefined; length++) {
      this.places[length] = place;
      times[length] = this.timeMs;
    }
    return length;
  }

  /** Gives the first place of the next time, and leaves the others in `ties`. */
  private popTies(): number | undefined {
    const { queue } = this;
    let first: number | undefined;
    while ((first = queue.pop(this.limitMs)) === undefined && this.numbers.length > 0) this.enterNext();
    this.timeMs = queue.poppedMs;
    const second = first === undefined ? undefined : queue.pop(this.timeMs);
    if (second === undefined) return first;
    const ties = [first!];
    for (let place: number | undefined = second; place !== undefined; place = queue.pop(this.timeMs)) ties.push(place);
    this.ties = ties.sort((a, b) => this.compare(b, a));
    return ties.pop();
  }

  private compare(a: number, b: number): number {
    const { seated, seatedNumbers } = this;
    const originOfA = seated[a >> INDEX_BITS]!.originAt(a & INDEX_MASK);
    const originOfB = seated[b >> INDEX_BITS]!.originAt(b & INDEX_MASK);
    return (
      compareOrigins(originOfA, originOfB) || seatedNumbers[a >> INDEX_BITS] - seatedNumbers[b >> INDEX_BITS] || a - b
    );
  }

  private enterNext(): void {
    const { numbers, waiting, queue } = this;
    const number = numbers.pop()!;
    const seat = this.freeSeats.pop() ?? this.seated.length;
    const batch = (this.seated[seat] = waiting[number]!.open());
    this.seatedNumbers[seat] = number;
    waiting[number] = undefined;
    for (let index = 0; index < batch.length; index++) queue.add(batch.timeAt(index), (seat << INDEX_BITS) | index);
    // Ties can be put in order only when all of them are in the queue.
    this.limitMs = numbers.length > 0 ? waiting[numbers.at(-1)!]!.earliestMs - Number(this.ordersTies) : Infinity;
  }
}
