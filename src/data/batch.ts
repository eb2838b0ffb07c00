import { textOfWords } from "./key-words.js";
import type { Substream } from "./substream.js";
import { MAX_CHUNK_ROWS, recordOf, type RowChunk, NO_ROW } from "./chunk.js";

/** The most records in one batch. It is a power of two. */
export const BATCH_SIZE = 1024;

/** The watermark of an input that has ended. It is below Infinity, which stands for "never". */
export const END_OF_TIME = Number.MAX_VALUE;

export const LEFT = 0;
export const RIGHT = 1;
export const SIDE_NAMES = ["left", "right"] as const;

/** All that travels between operators. A stream has ended when every substream that it opened is closed. */
export type Message = Batch | Readonly<{ kind: "open" | "close"; substream: Substream }>;

/** Where a substream stands after a batch. */
export interface Progress {
  readonly substream: Substream;
  readonly watermarkMs: number;
  readonly idle: boolean;
}

/**
 * Records of one substream, as columns. `values` gives the length, and other columns may be longer. An empty batch carries
 * progress alone. No receiver changes a batch, so steps share the columns that they leave alone. The typed columns are
 * only lent, until their owner's next emission: making one costs as much as joining a hundred records.
 */
export interface Batch extends Progress {
  readonly kind: "batch";
  /** A record, or the chunk that holds it. */
  readonly values: readonly unknown[];
  /** A record's row in its chunk, or NO_ROW. */
  readonly rows: Int16Array;
  readonly origins: Float64Array;
  readonly times: Float64Array;
  /** The watermark in force before each record. One batch spans many, so ordered input needs no smaller batches. */
  readonly watermarks: Float64Array;
  /** Which of two connected streams each record came from. */
  readonly sides: Uint8Array;
  /** Empty until the key step. A key is null if it matches nothing. For a join it may be undefined: see `keyAt`. */
  readonly keys: readonly unknown[];
  /** For each key in words, where in this same array its words are. */
  readonly keyWords: Int32Array;
  /** Makes a key that is undefined, by default from its words. */
  readonly makeKey: (batch: Batch, index: number) => unknown;
  readonly hashes: Int32Array;
}

/** For each side, a column in which every record has that side. */
export const SIDE_COLUMNS = [new Uint8Array(BATCH_SIZE), new Uint8Array(BATCH_SIZE).fill(RIGHT)] as const;
export const NO_TIMES = new Float64Array(BATCH_SIZE).fill(-Infinity);
const NO_ROWS = new Int16Array(BATCH_SIZE).fill(NO_ROW);
/** A batch whose `rows` are a view of this says by it that it is all of one chunk, and that its rows follow each other. */
export const ROWS_IN_ORDER = new Int16Array(MAX_CHUNK_ROWS).map((_, row) => row);
const NO_HASHES = new Int32Array(BATCH_SIZE);

/** The typed columns that an operator owns and lends. */
export type Columns = Pick<Batch, "rows" | "origins" | "times" | "watermarks" | "sides" | "hashes">;

export function newColumns(): Columns {
  return {
    rows: new Int16Array(BATCH_SIZE),
    origins: new Float64Array(BATCH_SIZE),
    times: new Float64Array(BATCH_SIZE),
    watermarks: new Float64Array(BATCH_SIZE),
    sides: new Uint8Array(BATCH_SIZE),
    hashes: new Int32Array(BATCH_SIZE),
  };
}

export function batchOf(progress: Progress, columns: Partial<Batch> = {}): Batch {
  return {
    kind: "batch",
    substream: progress.substream,
    watermarkMs: progress.watermarkMs,
    idle: progress.idle,
    values: columns.values ?? [],
    rows: columns.rows ?? NO_ROWS,
    origins: columns.origins ?? NO_TIMES,
    times: columns.times ?? NO_TIMES,
    watermarks: columns.watermarks ?? NO_TIMES,
    sides: columns.sides ?? SIDE_COLUMNS[LEFT],
    keys: columns.keys ?? [],
    keyWords: columns.keyWords ?? NO_HASHES,
    makeKey: columns.makeKey ?? keyFromWords,
    hashes: columns.hashes ?? NO_HASHES,
  };
}

export function recordAt(batch: Batch, index: number): unknown {
  return recordOf(batch.values[index], batch.rows[index]);
}

function keyFromWords({ keyWords }: Batch, index: number): string {
  return textOfWords(keyWords, keyWords[index]);
}

export function keyAt(batch: Batch, index: number): unknown {
  return batch.keys[index] === undefined ? batch.makeKey(batch, index) : batch.keys[index];
}

export function areInOrder(rows: Int16Array): boolean {
  return rows.buffer === ROWS_IN_ORDER.buffer;
}

/** The one chunk that holds all of a batch, if it is of an input's rows. */
export function chunkOf({ values, rows }: Batch): RowChunk | undefined {
  const chunk = values[0] as RowChunk;
  if (values.length === 0 || rows[0] === NO_ROW || !chunk.format) return undefined;
  if (areInOrder(rows)) return chunk;
  for (let index = 1; index < values.length; index++) if (values[index] !== chunk) return undefined;
  return chunk;
}

/** The batch with each packed record made. */
export function materialized(batch: Batch): Batch {
  const { values, rows } = batch;
  let first = rows === NO_ROWS ? values.length : 0;
  while (first < values.length && rows[first] === NO_ROW) first++;
  if (first === values.length) return batch;
  return batchOf(batch, {
    ...batch,
    values: values.map((value, index) => recordOf(value, rows[index])),
    rows: NO_ROWS,
  });
}

/** The batch without the records at the given ascending indexes. `into` may hold columns of the batch itself. */
export function without(batch: Batch, dropped: readonly number[], into: Columns): Batch {
  if (dropped.length === 0) return batch;
  const values: unknown[] = [];
  const keys: unknown[] = [];
  for (let index = 0, next = 0; index < batch.values.length; index++) {
    if (next < dropped.length && dropped[next] === index) {
      next++;
      continue;
    }
    const to = values.push(batch.values[index]) - 1;
    if (batch.keys.length > 0) keys.push(keyAt(batch, index));
    into.rows[to] = batch.rows[index];
    into.origins[to] = batch.origins[index];
    into.times[to] = batch.times[index];
    into.watermarks[to] = batch.watermarks[index];
    into.sides[to] = batch.sides[index];
    into.hashes[to] = batch.hashes[index];
  }
  return batchOf(batch, { ...into, values, keys });
}
