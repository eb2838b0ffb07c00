import type { Chunk } from "../data/chunk.js";
import type { KeyWords } from "../data/key-words.js";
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

  get records(): readonly T[] {
    return (this.made ??= Array.from({ length: this.chunk.size }, (_, row) => this.chunk.record(row) as T));
  }
}
