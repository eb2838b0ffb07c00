import { type Batch, BATCH_SIZE, BatchBuilder, type Message, SIDE_COLUMNS } from "../data/batch.js";
import { storeRecords } from "../storage/batches.js";
import type { RecordCodec } from "../storage/records.js";
import { Merge, type MergeInput } from "./merge.js";

/** The records of one substream that wait for their turn. */
class Queue {
  readonly records = new BatchBuilder();
  next = 0;
  /** The substream's watermark after the last record, or Infinity once it has closed. */
  private lastWatermarkMs = -Infinity;

  constructor(readonly input: MergeInput) {}

  get watermarkMs(): number {
    return this.next < this.records.length ? this.records.watermarks[this.next] : this.lastWatermarkMs;
  }

  add(message: Message): void {
    this.lastWatermarkMs = message.kind === "batch" ? message.watermarkMs : Infinity;
    if (message.kind !== "batch") return;
    if (this.next * 2 >= this.records.length) this.dropTaken(message.values.length);
    this.records.append({ ...message, sides: SIDE_COLUMNS[this.input.side] }, 0, message.values.length);
  }

  /** The values move to a new array, since storing young objects in an old one costs a write barrier each. */
  private dropTaken(coming: number): void {
    const { records, next } = this;
    const { values, rows, origins, times, nanos, watermarks, sides, length } = records;
    records.values = new Array<unknown>(length - next + coming);
    records.length = this.next = 0;
    records.append({ values, rows, origins, times, nanos, watermarks, sides }, next, length);
  }
}

/**
 * The merge for bounded inputs in streaming mode. It takes each record from the substream with the lowest watermark, and
 * waits for that substream if it must. So which records are late depends on neither batch sizes nor the speed of a disk.
 */
export class ReplayMerge extends Merge {
  readonly stateName = "queued";
  private readonly queues: Queue[] = [];
  private readonly merged = new BatchBuilder();

  constructor(private readonly codec: RecordCodec) {
    super();
  }

  /** The records that wait. The runtime passes them on when the job resumes. */
  save(): Buffer[] {
    const blocks: Buffer[] = [];
    const progress = { substream: this.substream, watermarkMs: this.watermarkMs, idle: false };
    for (const { records, next } of this.queues) {
      for (let from = next; from < records.length; from += BATCH_SIZE) {
        const builder = new BatchBuilder();
        builder.append(records, from, Math.min(from + BATCH_SIZE, records.length));
        for (const { bytes } of storeRecords(builder.take(progress), this.codec)) blocks.push(Buffer.from(bytes));
      }
    }
    return blocks;
  }

  protected override *merge(message: Message, input: MergeInput): Generator<Batch> {
    const { queues, merged } = this;
    for (const added of this.inputs.slice(queues.length)) queues.push(new Queue(added));
    queues[this.inputs.indexOf(input)].add(message);
    for (let full = true; full;) {
      this.fill();
      const { watermarks, length } = merged;
      full = length === BATCH_SIZE;
      for (const { input, watermarkMs } of queues) {
        input.watermarkMs = watermarkMs;
        input.closed = watermarkMs === Infinity;
      }
      // A partition that was added late may start behind the others.
      for (let at = 0; at < length && watermarks[at] < this.watermarkMs; at++) watermarks[at] = this.watermarkMs;
      if (length > 0) this.watermarkMs = watermarks[length - 1];
      yield merged.take(this.progress());
    }
  }

  private fill(): void {
    const { queues, merged } = this;
    while (merged.length < BATCH_SIZE) {
      // The lowest substream keeps its turn until it passes the runner-up. Of equals, the first goes first.
      let lowest = queues[0];
      let lowestMs = lowest.watermarkMs;
      let untilMs = Infinity;
      for (let other = 1; other < queues.length; other++) {
        const otherMs = queues[other].watermarkMs;
        if (otherMs < lowestMs) {
          untilMs = lowestMs - 1;
          lowest = queues[other];
          lowestMs = otherMs;
        } else if (otherMs < untilMs) untilMs = otherMs;
      }
      const { records, next } = lowest;
      const end = Math.min(records.length, next + BATCH_SIZE - merged.length);
      if (next === end) return;
      let to = next + 1;
      while (to < end && records.watermarks[to] <= untilMs) to++;
      merged.append(records, next, (lowest.next = to));
    }
  }
}
