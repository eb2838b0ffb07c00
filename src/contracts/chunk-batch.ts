import type { Chunk } from "../data/chunk.js";
import type { KeyWords } from "../data/key-words.js";
import { fieldNamed } from "../data/schema.js";
import type { Rejected, SourceBatch } from "./source.js";

/** A source's batch that is one chunk. The runtime takes the chunk, and any other reader sees ordinary records. */
export class ChunkBatch<T> implements SourceBatch<T> {
  /** The rows' keys, if the job gave `ReadContext.key` and they have been read with the rows. */
  keys: KeyWords | undefined;
  /** The bad input among and before its rows. */
  rejected: readonly Rejected[] | undefined;
  /** Called once the job has dealt with this batch and all before it. */
  onPassed: (() => void) | undefined;
  private made: T[] | undefined;
  private counted: number[] | undefined;

  constructor(
    readonly chunk: Chunk,
    /** Each row's line, or only the first row's where each is on the line after the one before. */
    readonly lineNumbers?: readonly number[] | number,
    readonly offsets?: readonly number[],
    readonly emptyIsMissing?: boolean,
  ) {}

  get lines(): readonly number[] | undefined {
    const { lineNumbers: numbers } = this;
    if (typeof numbers !== "number") return numbers;
    return (this.counted ??= Array.from({ length: this.chunk.size }, (_, row) => numbers + row));
  }

  /** The same rows in a chunk with more columns. They keep the keys and the times that were read with them. */
  withChunk(chunk: Chunk, timeField: string | undefined): ChunkBatch<T> {
    const batch = new ChunkBatch<T>(chunk, this.lineNumbers, this.offsets, this.emptyIsMissing);
    const field = timeField === undefined ? undefined : fieldNamed(timeField);
    if (field) chunk.vector(field).times = this.chunk.vector(field).times;
    batch.keys = this.keys;
    batch.rejected = this.rejected;
    batch.onPassed = () => {
      if (field) chunk.vector(field).times = undefined;
      this.onPassed?.();
    };
    return batch;
  }

  get records(): readonly T[] {
    return (this.made ??= Array.from({ length: this.chunk.size }, (_, row) => this.chunk.record(row) as T));
  }
}
