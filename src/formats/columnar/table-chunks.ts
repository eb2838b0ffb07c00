import { setImmediate } from "node:timers/promises";
import type { ReadContext } from "../../contracts/source.js";
import { BATCH_SIZE } from "../../data/batch.js";
import { MAX_CHUNK_ROWS } from "../../data/chunk.js";
import type { TypedField } from "../../data/data-type.js";
import { ALL_FIELDS } from "../../data/projection.js";
import { printable, quoted, WatersmeetError } from "../../util/errors.js";
import { isPathInto } from "../../util/plain-data.js";
import { unknownField } from "../csv/csv-header.js";
import { ColumnData } from "./column-data.js";
import type { TableReader } from "./table.js";
import { TypedChunk, TypedFormat } from "./typed-chunk.js";
import { typedVector, vectorAtPath } from "./typed-vectors.js";

const CHUNK_BYTES = 2 ** 20;

/** What the job wants of a table. By default that is all of it. */
export type TableContext = Partial<
  Pick<ReadContext, "partition" | "fields" | "selected" | "columns" | "preview" | "share">
>;

function pathsOf({ name, type }: TypedField): string[] {
  return type.kind === "struct" ? type.fields.flatMap(pathsOf).map((path) => `${name}.${path}`) : [name];
}

function checkNames(input: string, fields: readonly TypedField[], names: readonly string[]): void {
  const vectors = fields.map(({ type }) => typedVector(type, ColumnData.EMPTY));
  const unknown = names.find((name) => name !== ALL_FIELDS && !vectorAtPath(fields, vectors, name));
  if (unknown !== undefined) throw unknownField(input, "field", unknown, fields.flatMap(pathsOf));
}

/** Decodes the columns in use, from the row after the first `skipped` ones. A row's line is its number. */
export async function* chunksOfTable(
  name: string,
  table: TableReader,
  { partition, fields = [], selected = [], columns: used, preview, share = { number: 0, of: 1 } }: TableContext = {},
  skipped = 0,
): AsyncGenerator<{ chunk: TypedChunk; firstRow: number }> {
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
  let [groups, end, size] = [0, 0, BATCH_SIZE / 16];
  for await (const group of table.groups) {
    let row = end;
    end += group.size;
    if (groups++ % share.of !== share.number || end <= skipped) continue;
    if (row === 0) checkNames(name, table.fields, required);
    const read = group.open(columns);
    while (row < end) {
      const rows = Math.min(size, (row < skipped ? skipped : end) - row);
      const chunk = new TypedChunk(format, rows, read(rows));
      chunk.checkText();
      if (row >= skipped) {
        preview?.(chunk);
        yield { chunk, firstRow: row };
      }
      row += rows;
      // Only decoding shows how large rows are. Whole batches suit the steps that follow.
      const fitting = Math.ceil(CHUNK_BYTES / Math.max(chunk.byteLength(), 1));
      size = Math.min(fitting < BATCH_SIZE ? fitting : fitting - (fitting % BATCH_SIZE), MAX_CHUNK_ROWS);
      // Pages are read synchronously, so timers and signals need this turn.
      await setImmediate();
    }
  }
}
