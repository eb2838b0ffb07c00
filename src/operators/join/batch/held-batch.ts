import { type Batch, batchOf, rowsOfChunk, SIDE_COLUMNS } from "../../../data/batch.js";
import { type Chunk, keepRows } from "../../../data/chunk.js";
import type { Loan } from "../../../data/loan.js";
import { areInLine, NEXT_LINE } from "../../../data/origin.js";
import { NO_PROGRESS } from "../../order/spill-queue.js";

/** One batch of a batch join. Its records have the slots from `first` on. */
export class HeldBatch {
  readonly end: number;
  readonly side: number;
  next: HeldBatch | undefined = undefined;
  readonly times: Float64Array;
  readonly nanos: Int32Array | undefined;
  /** Undefined if all the keys are in words. */
  readonly keys: readonly unknown[] | undefined;
  /** Set for consecutive rows of one chunk, which then need no columns to name them. */
  readonly chunk: Chunk | undefined;
  readonly firstRow: number;
  readonly values: readonly unknown[] | undefined;
  readonly rows: Int16Array | undefined;
  readonly loan: Loan | undefined;
  private readonly firstOrigin: number = NaN;
  /** Undefined for lines that follow each other. */
  private readonly origins: Float64Array | undefined;

  /** One that `stays` copies the columns that the batch only lends. `lists` is by record: see KeyLists. */
  constructor(
    batch: Batch,
    readonly first: number,
    readonly lists: Int32Array,
    stays: boolean,
  ) {
    const { values, rows, chunk, times, nanos, origins, keys } = batch;
    const { length } = values;
    const cut = stays ? "slice" : "subarray";
    this.loan = stays ? keepRows(batch) : undefined;
    this.end = first + length;
    this.side = batch.sides[0];
    this.times = times[cut](0, length);
    this.nanos = nanos?.[cut](0, length);
    this.keys = stays && keys.every((key) => key === undefined) ? undefined : keys;
    this.chunk = chunk;
    this.firstRow = rows[0];
    this.values = chunk ? undefined : values;
    this.rows = chunk ? undefined : rows[cut](0, length);
    this.firstOrigin = origins[0];
    this.origins = stays && areInLine(origins, length) ? undefined : origins[cut](0, length);
  }

  originAt(index: number): number {
    return this.origins === undefined ? this.firstOrigin + index * NEXT_LINE : this.origins[index];
  }

  /** The batch again, with the words of its keys. */
  toBatch(keyColumns: Pick<Batch, "keyWords" | "keyOffsets" | "hashes">): Batch {
    const { chunk, firstRow, values, rows, times, nanos } = this;
    const { length } = times;
    return batchOf(NO_PROGRESS, {
      ...(chunk ? rowsOfChunk(chunk, firstRow, firstRow + length) : { values, rows }),
      ...keyColumns,
      times,
      nanos,
      origins: times.map((_, index) => this.originAt(index)),
      sides: SIDE_COLUMNS[this.side],
      keys: this.keys ?? new Array<unknown>(length),
    });
  }
}
