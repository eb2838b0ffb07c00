import { type Batch, batchOf, rowsOfChunk, SIDE_COLUMNS } from "../../data/batch.js";
import { rankOfOrigin } from "../../data/origin.js";
import { meanRecordBytes, type Memory } from "../../storage/memory.js";
import type { MergeSource } from "./position-merge.js";
import { type Positioned, SpillQueue } from "./spill-queue.js";

/** What a queued record costs in memory beside itself: its time, its origin and a reference. */
const COLUMN_BYTES = 24;

/** Consecutive rows of one chunk need no reference each, so they are kept without. */
function copyOf(batch: Batch): Batch {
  const { length } = batch.values;
  const { values, chunk, rows, times, nanos, origins, sides } = batch;
  return batchOf(batch, {
    values: chunk ? [] : values,
    chunk,
    rows: rows.slice(0, chunk ? 1 : length),
    times: times.slice(0, length),
    nanos: nanos?.slice(0, length),
    origins: origins.slice(0, length),
    sides: SIDE_COLUMNS[sides[0]],
  });
}

/** Batches of one side that wait for their turn: in memory as far as the limit allows, and then on disk. */
export class BatchQueue implements MergeSource {
  isClosed = false;
  private readonly inMemory: ({ batch: Batch; bytes: number } | undefined)[] = [];
  private next = 0;
  /** Once it has records, later ones must follow them. */
  private onDisk: SpillQueue | undefined;

  /** `budget` is shared by the queues of one operator, and counts the bytes that they keep in memory. */
  constructor(
    private readonly memory: Memory,
    private readonly budget: { bytes: number },
  ) {}

  push(batch: Batch): void {
    const { memory, budget } = this;
    const { length } = batch.values;
    const bytes = length * (meanRecordBytes(batch, false) + COLUMN_BYTES);
    if (!this.onDisk && budget.bytes + bytes <= memory.allowance(budget, budget.bytes)) {
      budget.bytes += bytes;
      return void this.inMemory.push({ batch: copyOf(batch), bytes });
    }
    this.onDisk ??= new SpillQueue(memory, batch.sides[0]);
    for (let index = 0; index < length; index++) this.onDisk.add(batch, index, 0);
  }

  shiftBatch(): Batch | undefined {
    const { inMemory, budget } = this;
    const first = inMemory.at(this.next);
    if (first) {
      inMemory[this.next++] = undefined;
      if (this.next === inMemory.length) this.next = inMemory.length = 0;
      this.memory.allowance(budget, (budget.bytes -= first.bytes));
      const { batch } = first;
      const [row] = batch.rows;
      return batch.chunk
        ? batchOf(batch, { ...batch, ...rowsOfChunk(batch.chunk, row, row + batch.times.length) })
        : batch;
    }
    const batch = this.onDisk?.shift()?.batch;
    if (!batch) this.onDisk = undefined;
    return batch;
  }

  /** A record's position is its place in the sources: by partition, and then by offset. */
  shift(): Positioned | undefined {
    const batch = this.shiftBatch();
    return batch && { batch, positions: batch.origins.subarray(0, batch.values.length).map(rankOfOrigin) };
  }
}
