import { setImmediate } from "node:timers/promises";
import { ChunkBatch } from "../../contracts/chunk-batch.js";
import type { ReadContext } from "../../contracts/source.js";
import { BATCH_SIZE } from "../../data/batch.js";
import { MAX_CHUNK_ROWS } from "../../data/chunk.js";
import { type TypedField, widthOf } from "../../data/data-type.js";
import { lendTimes } from "../../data/lent-times.js";
import type { Loan } from "../../data/loan.js";
import { ALL_FIELDS } from "../../data/projection.js";
import { bufferOf } from "../../util/byte-writer.js";
import { printable, quoted, WatersmeetError } from "../../util/errors.js";
import { isPathInto } from "../../util/plain-data.js";
import { unknownField } from "../field-names.js";
import { ColumnData } from "./column-data.js";
import { type DecodedRows, type DecodeSettings, GroupDecoder } from "./group-decoder.js";
import { formOf } from "./kernel-columns.js";
import type { RowGroup, TableReader } from "./table.js";
import { TypedChunk, TypedFormat } from "./typed-chunk.js";
import { typedVector, vectorAtPath } from "./typed-vectors.js";

const CHUNK_BYTES = 2 ** 20;
/** For each of the files that are read side by side. */
const SMALL_CHUNK_BYTES = 2 ** 16;
/** An array with an item for each of MAX_CHUNK_ROWS is a large object to V8, which maps fresh pages for each. */
const MOST_CHUNK_ROWS = MAX_CHUNK_ROWS - BATCH_SIZE;
const FIRST_CHUNK_ROWS = BATCH_SIZE / 16;

/** What the job wants of a table. By default that is all of it. `pin` is for one of many that are read side by side. */
export type TableContext = Partial<
  Pick<ReadContext, "partition" | "fields" | "selected" | "columns" | "preview" | "share" | "timeField" | "key" | "pin">
>;

/** The rows of a group from one on. */
export interface GroupPart {
  readonly group: RowGroup;
  /** The number in the table of the group's first row. */
  readonly firstRow: number;
  readonly from: number;
}

/** What there is to decode. */
export interface TableWork {
  readonly parts: AsyncGenerator<GroupPart, void>;
  /** By their place in the table. */
  readonly columns: readonly number[];
  readonly settings: DecodeSettings;
  /** How many rows to decode at a time. It changes with each chunk. */
  readonly chunkRows: number;
}

export interface DecodedPart {
  readonly firstRow: number;
  readonly rows: number;
  readonly decoded: DecodedRows;
  /** Set if its memory is only lent.  */
  readonly loan?: Loan;
}

function pathsOf({ name, type }: TypedField): string[] {
  return type.kind === "struct" ? type.fields.flatMap(pathsOf).map((path) => `${name}.${path}`) : [name];
}

function checkNames(input: string, fields: readonly TypedField[], names: readonly string[]): void {
  const vectors = fields.map(({ type }) => typedVector(type, ColumnData.EMPTY));
  const unknown = names.find((name) => name !== ALL_FIELDS && !vectorAtPath(fields, vectors, name));
  if (unknown !== undefined) throw unknownField(input, "field", unknown, fields.flatMap(pathsOf));
}

/** Only a top-level column whose text a kernel can write is read with the rows. Another gives -1. */
function columnOf(fields: readonly TypedField[], name: string | undefined, asText: boolean): number {
  return fields.findIndex(
    (field) => field.name === name && (field.type.kind === "string" || (asText && formOf(field.type) !== undefined)),
  );
}

function settingsFor(fields: readonly TypedField[], { timeField, key }: TableContext): DecodeSettings {
  const timeColumn = columnOf(fields, timeField, true);
  const columns = key?.parts.map(({ name, asText }) => columnOf(fields, name, asText));
  return {
    fields,
    timeColumn: timeColumn < 0 ? undefined : timeColumn,
    key: columns && !columns.includes(-1) ? { columns, isComposite: key!.isComposite } : undefined,
  };
}

export async function* decodeInTurn(work: TableWork): AsyncGenerator<DecodedPart> {
  for await (const part of work.parts) {
    const decoder = new GroupDecoder(part.group.open(work.columns), work.settings);
    for (let from = part.from, rows; from < part.group.size; from += rows) {
      rows = Math.min(work.chunkRows, part.group.size - from);
      yield { firstRow: part.firstRow + from, rows, decoded: decoder.decode(from, rows) };
    }
  }
}

function batchOf(
  format: TypedFormat,
  settings: DecodeSettings,
  { firstRow, rows, decoded, loan }: DecodedPart,
): ChunkBatch<never> {
  const { fields, timeColumn } = settings;
  const columns = decoded.columns.map(
    ({ bytes, starts }, at) => new ColumnData(rows, bufferOf(bytes), widthOf(fields[at].type), starts),
  );
  const batch = new ChunkBatch<never>(new TypedChunk(format, rows, columns), firstRow + 1);
  batch.keys = decoded.keys;
  const timeField = timeColumn === undefined ? undefined : fields[timeColumn].name;
  const takeBackTimes = lendTimes(batch.chunk, timeField, decoded.times);
  batch.chunk.loan = loan;
  batch.onPassed = () => {
    takeBackTimes();
    loan?.pass();
  };
  return batch;
}

/** Decodes the columns in use, from the row after the first `skipped` ones. A row's line is its number. */
export async function* chunksOfTable(
  name: string,
  table: TableReader,
  context: TableContext = {},
  skipped = 0,
  decode: (work: TableWork) => AsyncIterable<DecodedPart> = decodeInTurn,
): AsyncGenerator<ChunkBatch<never>> {
  const { partition, fields = [], selected = [], columns: used, preview, pin, share = { number: 0, of: 1 } } = context;
  // The files of a folder may differ in their columns, and one that a file lacks is null.
  const required = partition ? fields : [...fields, ...selected];
  const isUsed = (field: TypedField): boolean => used?.some((path) => isPathInto(path, field.name)) ?? true;
  const columns = table.fields.flatMap((field, at) => (isUsed(field) ? [at] : []));
  const unread = table.fields.flatMap((field) => (isUsed(field) ? [] : [field.name]));
  const format = new TypedFormat({ kind: "typed", fields: table.fields.filter(isUsed), unread });
  const twice = format.spec.fields.find((field, at, all) => all.findIndex(({ name }) => name === field.name) < at);
  if (twice) throw new WatersmeetError(`${printable(name)} has two columns named ${quoted(twice.name)}. Rename one.`);
  preview?.(
    new TypedChunk(
      format,
      0,
      columns.map(() => ColumnData.EMPTY),
    ),
  );
  async function* parts(): AsyncGenerator<GroupPart> {
    let [groups, end] = [0, 0];
    for await (const group of table.groups) {
      const firstRow = end;
      end += group.size;
      if (groups++ % share.of !== share.number || end <= skipped) continue;
      if (firstRow === 0) checkNames(name, table.fields, required);
      if (group.size > 0) yield { group, firstRow, from: Math.max(skipped - firstRow, 0) };
    }
  }
  const work = {
    parts: parts(),
    columns,
    settings: settingsFor(format.spec.fields, context),
    chunkRows: FIRST_CHUNK_ROWS,
  };
  try {
    for await (const part of decode(work)) {
      const batch = batchOf(format, work.settings, part);
      // Only decoding shows how large rows are. Whole batches suit the steps that follow.
      const fitting = Math.ceil((pin ? SMALL_CHUNK_BYTES : CHUNK_BYTES) / Math.max(batch.chunk.byteLength(0), 1));
      work.chunkRows = Math.min(fitting < BATCH_SIZE ? fitting : fitting - (fitting % BATCH_SIZE), MOST_CHUNK_ROWS);
      pin?.(table.heldBytes() + batch.chunk.pinnedBytes);
      preview?.(batch.chunk);
      yield batch;
      // Pages are read synchronously, so timers and signals need this turn.
      await setImmediate();
    }
  } finally {
    pin?.(0);
  }
}
