import type { Chunk } from "../data/chunk.js";
import type { SourceBatch } from "./source.js";

/** A source's batch that is one chunk. The runtime takes the chunk, and any other reader sees ordinary records. */
export class ChunkBatch<T> implements SourceBatch<T> {
  private made: T[] | undefined;
  private counted: number[] | undefined;

  constructor(
    readonly chunk: Chunk,
    /** Or only the first, where each row is on the line after the one before. */
    readonly lineNumbers: readonly number[] | number | undefined,
    readonly offsets?: readonly number[],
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
