import { BATCH_SIZE, type Columns } from "../core/batch.js";
import { compareOrigins } from "../core/origin.js";
import type { StoredBatch, Waiting } from "./stored-batch.js";
import { TimerQueue } from "./timer-queue.js";

/**
 * Gives the records of many batches in time order. A batch enters the queue only when its earliest record is due.
 * So input that is nearly in order keeps the queue small, and sorted runs on disk are merged a block at a time.
 */
export class TimeOrder {
  /** The numbers of the batches that have yet to enter the queue, the next one last. */
  private readonly numbers: number[];
  private readonly entered: (StoredBatch | undefined)[];
  /** Holds places: `batch number * BATCH_SIZE + index`. */
  private readonly queue = new TimerQueue();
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
    this.entered = waiting.map(() => undefined);
  }

  /** Fills the columns but for the watermarks, and gives the values. There are none at the end. */
  next(columns: Columns): unknown[] {
    const { entered } = this;
    const values = new Array<unknown>(BATCH_SIZE);
    let length = 0;
    for (; length < BATCH_SIZE; length++) {
      const place = this.ordersTies ? this.popInOrder() : this.pop();
      if (place === undefined) break;
      const number = Math.floor(place / BATCH_SIZE);
      const batch = entered[number]!;
      batch.copyRecord(place - number * BATCH_SIZE, values, columns, length);
      columns.times[length] = this.ordersTies ? this.timeMs : this.queue.poppedMs;
      if (--batch.unsent === 0) entered[number] = undefined;
    }
    values.length = length;
    return values;
  }

  private pop(): number | undefined {
    for (;;) {
      const place = this.queue.pop(this.limitMs);
      if (place !== undefined || this.numbers.length === 0) return place;
      this.enterNext();
    }
  }

  private popInOrder(): number | undefined {
    if (this.ties.length > 0) return this.ties.pop();
    const first = this.pop();
    this.timeMs = this.queue.poppedMs;
    const second = first === undefined ? undefined : this.queue.pop(this.timeMs);
    if (second === undefined) return first;
    const ties = [first!];
    for (let place: number | undefined = second; place !== undefined; place = this.queue.pop(this.timeMs))
      ties.push(place);
    this.ties = ties.sort((a, b) => compareOrigins(this.originOf(b), this.originOf(a)) || b - a);
    return ties.pop();
  }

  private originOf(place: number): number {
    return this.entered[Math.floor(place / BATCH_SIZE)]!.originAt(place % BATCH_SIZE);
  }

  private enterNext(): void {
    const { numbers, waiting } = this;
    const number = numbers.pop()!;
    const batch = (this.entered[number] = waiting[number]!.open());
    waiting[number] = undefined;
    for (let index = 0; index < batch.length; index++) this.queue.add(batch.timeAt(index), number * BATCH_SIZE + index);
    // Ties can be put in order only when all of them are in the queue.
    this.limitMs = numbers.length > 0 ? waiting[numbers.at(-1)!]!.earliestMs - Number(this.ordersTies) : Infinity;
  }
}
