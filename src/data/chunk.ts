import type { SourceBatch } from "../contracts/source.js";

/** The most rows in a chunk. A large one saves a source many small answers. */
export const MAX_CHUNK_ROWS = 2 ** 14;

/** What a chunk needs of a ByteWriter. */
export interface ByteSink {
  readonly length: number;
  byte(byte: number): void;
  int32(value: number): void;
  raw(bytes: Uint8Array): void;
  copy(from: DataView, start: number, end: number): void;
  copyText(from: DataView, start: number, end: number): void;
}

/** How the rows of one input are laid out. With it, their bytes and their index make a chunk again. */
export interface RowFormat {
  /** Plain data from which the format can be made again, as text too, and that text's checksum. */
  readonly spec: unknown;
  readonly specText: string;
  readonly id: number;
  /** How many integers the index has for each row. The first is where the row starts. */
  readonly stride: number;
  /** For one of the fields that the source was told of. */
  fieldNumber(name: string): number;
  chunkOf(bytes: Buffer, index: Int32Array): Chunk;
}

/**
 * Up to MAX_CHUNK_ROWS records that are still the bytes that they were read as. In a batch, such a record is its chunk and
 * its row. The engine reads named fields from the bytes, and makes the record only when the user's code needs it.
 */
export interface Chunk {
  readonly size: number;
  /** Whether making a record costs enough that it should be kept once made. */
  readonly isCostly: boolean;
  record(row: number): unknown;
  /** `name` is one of the fields that the source was told of. */
  field(row: number, name: string): unknown;
  /** Writes a field as key-words.ts has it. False if it is missing, or not of that kind. */
  copyKey(row: number, name: string, words: Int32Array, at: number): boolean;
  /** Reads some bytes of the row, to bring it into the cache. */
  touch?(row: number): number;
  /** Throws BadRecord. */
  timeMs(row: number, name: string): number;
  byteLength(row: number): number;
  /** How much memory the chunk keeps from being freed. */
  readonly pinnedBytes: number;
  /** Writes the record as storage/records.ts reads it. A chunk with a format leaves out the tag and the format's id. */
  store(row: number, out: ByteSink): void;
  /** Set for a RowChunk. */
  readonly format?: RowFormat;
}

/** Rows as an input had them. */
export interface RowChunk extends Chunk {
  readonly format: RowFormat;
  touch(row: number): number;
  /** Copies the first `count` of the rows, and writes their entries to `index` from `at` on. */
  copyRows(rows: Int16Array, count: number, out: ByteSink, index: Int32Array, at: number): void;
  /** For the first `count` of the rows: the time if it has a common form. Otherwise NaN, and `timeMs` must be asked. True if all have. */
  readTimes(name: string, rows: Int16Array, count: number, times: Float64Array): boolean;
  /** For each row: the hash of a field that is plain ASCII text, or else NO_HASH. */
  hashesOf(field: number, rows: Int16Array): Int32Array;
  /** True only if both fields are text, and written alike. */
  hasSameBytes(row: number, field: number, other: RowChunk, otherRow: number, otherField: number): boolean;
}

/** The row of a record that is a value of its own. */
export const NO_ROW = -1;

export function recordOf(value: unknown, row: number): unknown {
  return row === NO_ROW ? value : (value as Chunk).record(row);
}

/** The runtime takes the chunk. Any other reader of the source sees ordinary records. */
export class ChunkBatch<T> implements SourceBatch<T> {
  private unpacked: T[] | undefined;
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
    return (this.unpacked ??= Array.from({ length: this.chunk.size }, (_, row) => this.chunk.record(row) as T));
  }
}
