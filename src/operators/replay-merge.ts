import { type Batch, BATCH_SIZE, batchOf, type Message, SIDE_COLUMNS } from "../data/batch.js";
import { grown } from "../util/growable.js";
import { storeRecords } from "../storage/batches.js";
import type { RecordCodec } from "../storage/records.js";
import { Merge, type MergeInput } from "./merge.js";

/** The records of one substream that wait for their turn. */
class Queue {
  values: unknown[] = [];
  rows = new Int16Array(0);
  times = new Float64Array(0);
  origins = new Float64Array(0);
  /** One longer than the records: after the last comes the substream's watermark, or Infinity once it has closed. */
  watermarks = Float64Array.of(-Infinity);
  next = 0;

  constructor(readonly input: MergeInput) {}

  add(message: Message): void {
    if (message.kind === "batch") this.append(message);
    this.watermarks[this.values.length] = message.kind === "batch" ? message.watermarkMs : Infinity;
  }

  private append(batch: Batch): void {
    if (this.next * 2 >= this.values.length) this.dropTaken();
    const from = this.values.length;
    const { length } = batch.values;
    if (from + length >= this.times.length) {
      this.rows = grown(this.rows, from + length);
      this.times = grown(this.times, from + length);
      this.origins = grown(this.origins, from + length);
      this.watermarks = grown(this.watermarks, this.times.length);
    }
    if (from <= BATCH_SIZE) this.values = this.values.concat(batch.values);
    else this.values.push(...batch.values);
    this.rows.set(batch.rows.subarray(0, length), from);
    this.times.set(batch.times.subarray(0, length), from);
    this.origins.set(batch.origins.subarray(0, length), from);
    this.watermarks.set(batch.watermarks.subarray(0, length), from);
  }

  private dropTaken(): void {
    for (const column of [this.rows, this.times, this.origins, this.watermarks])
      column.copyWithin(0, this.next, this.values.length);
    this.values = this.values.slice(this.next);
    this.next = 0;
  }
}

/**
 * The merge for bounded inputs in streaming mode. It takes each record from the substream with the lowest watermark, and
 * waits for that substream if it must. So which records are late depends on neither batch sizes nor the speed of a disk.
 */
export class ReplayMerge extends Merge {
  readonly stateName = "queued";
  private readonly queues: Queue[] = [];

  constructor(private readonly codec: RecordCodec) {
    super();
  }

  /** The records that wait. The runtime passes them on when the job resumes. */
  save(): Buffer[] {
    const blocks: Buffer[] = [];
    for (const { values, rows, times, origins, next, input } of this.queues) {
      for (let from = next; from < values.length; from += BATCH_SIZE) {
        const columns = { rows: rows.subarray(from), times: times.subarray(from), origins: origins.subarray(from) };
        const records = { ...columns, values: values.slice(from, from + BATCH_SIZE), sides: SIDE_COLUMNS[input.side] };
        for (const { bytes } of storeRecords(records, this.codec)) blocks.push(Buffer.from(bytes));
      }
    }
    return blocks;
  }

  protected override *merge(message: Message, input: MergeInput): Generator<Batch> {
    const { queues } = this;
    for (const added of this.inputs.slice(queues.length)) queues.push(new Queue(added));
    queues[this.inputs.indexOf(input)].add(message);
    for (let full = true; full;) {
      const values = this.fill();
      full = values.length === BATCH_SIZE;
      for (const queue of queues) {
        queue.input.watermarkMs = queue.watermarks[queue.next];
        queue.input.closed = queue.input.watermarkMs === Infinity;
      }
      if (values.length > 0) this.watermarkMs = this.columns.watermarks[values.length - 1];
      yield batchOf(this.progress(), { ...this.columns, values });
    }
  }

  private fill(): unknown[] {
    const { queues, watermarkMs } = this;
    const { rows, times, watermarks, origins, sides } = this.columns;
    const values = new Array<unknown>(BATCH_SIZE);
    let length = 0;
    while (length < BATCH_SIZE) {
      // The lowest substream keeps its turn until it passes the runner-up. Of equals, the first goes first.
      let lowest = queues[0];
      let lowestMs = lowest.watermarks[lowest.next];
      let untilMs = Infinity;
      for (let other = 1; other < queues.length; other++) {
        const queue = queues[other];
        const otherMs = queue.watermarks[queue.next];
        if (otherMs < lowestMs) {
          untilMs = lowestMs - 1;
          lowest = queue;
          lowestMs = otherMs;
        } else if (otherMs < untilMs) untilMs = otherMs;
      }
      let { next } = lowest;
      const end = Math.min(lowest.values.length, next + BATCH_SIZE - length);
      if (next === end) break;
      do {
        values[length] = lowest.values[next];
        rows[length] = lowest.rows[next];
        times[length] = lowest.times[next];
        origins[length] = lowest.origins[next];
        sides[length] = lowest.input.side;
        // A partition that was added late may start behind the others.
        watermarks[length++] = Math.max(watermarkMs, lowest.watermarks[next++]);
      } while (next < end && lowest.watermarks[next] <= untilMs);
      lowest.next = next;
    }
    values.length = length;
    return values;
  }
}
