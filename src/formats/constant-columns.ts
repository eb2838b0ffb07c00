// Adds columns with one value to the rows of a chunk. The result is an ordinary chunk of its kind, so no later step can tell.
import type { Chunk } from "../data/chunk.js";
import { STRING_TYPE } from "../data/data-type.js";
import { fieldNamed } from "../data/schema.js";
import { NO_COMMENTS } from "../kernels/text-layout.js";
import { ByteWriter, Snippet } from "../util/byte-writer.js";
import { ColumnData, NULL } from "./columnar/column-data.js";
import { TypedChunk, TypedFormat } from "./columnar/typed-chunk.js";
import { CsvChunk, CsvFormat } from "./csv/csv-chunk.js";
import { columnOf } from "./csv/csv-header.js";
import { quoteCell } from "./csv/csv-quoting.js";
import { LINE_FEED, SPACE } from "./decoder.js";
import { JsonChunk, JsonFormat } from "./json/json-chunk.js";
import { scanRows } from "./text/row-scan.js";
import type { CsvRowSyntax } from "./text/scan.js";
import type { RowOptions, TextChunk, TextFormat } from "./text/text-chunk.js";

export interface ConstantColumn {
  readonly name: string;
  readonly value: string | null;
}

/** The fields that the job names, with the added ones among them. */
export type NamedFields = Pick<RowOptions, "fields" | "selected">;

type Extend<Rows extends Chunk> = (chunk: Rows) => Chunk;

const [OPEN_BRACE, CLOSE_BRACE, COMMA] = Buffer.from("{},");

/** Each row gets the value's bytes, since the steps that copy a column expect its values to follow each other. */
function columnOfValue(value: string | null, size: number): ColumnData {
  if (value === null) return new ColumnData(size, Buffer.alloc(0), 0, new Int32Array(size).fill(NULL));
  const item = Buffer.from(`\0\0\0\0${value}`);
  item.writeInt32LE(item.length - 4);
  const starts = Int32Array.from({ length: size }, (_, row) => row * item.length + 4);
  return new ColumnData(size, Buffer.alloc(size * item.length, item), 0, starts);
}

function extendTyped({ spec }: TypedFormat, constants: readonly ConstantColumn[]): Extend<TypedChunk> {
  const format = new TypedFormat({
    ...spec,
    fields: [...spec.fields, ...constants.map(({ name }) => ({ name, type: STRING_TYPE }))],
  });
  return ({ size, columns, loan }) => {
    const chunk = new TypedChunk(format, size, [
      ...columns,
      ...constants.map(({ value }) => columnOfValue(value, size)),
    ]);
    chunk.loan = loan;
    return chunk;
  };
}

function rewritten(
  chunk: TextChunk,
  format: TextFormat,
  csv: CsvRowSyntax | undefined,
  addedBytes: number,
  writeRow: (row: number, out: ByteWriter) => void,
): Chunk {
  if (chunk.size === 0) return format.chunkOf(chunk.bytes, chunk.index);
  const out = new ByteWriter(chunk.end(chunk.size - 1) + 1 - chunk.start(0) + chunk.size * addedBytes);
  for (let row = 0; row < chunk.size; row++) {
    writeRow(row, out);
    out.byte(LINE_FEED);
  }
  const bytes = out.take();
  const settings = { csv, fields: format.indexed, nullLength: format.nullLength, timeField: undefined, key: undefined };
  return format.chunkOf(bytes, scanRows(bytes, 0, settings).chunks[0].index);
}

/** The rows become standard CSV, since a dialect without quotes could not hold every value. */
function extendCsv(own: CsvFormat, constants: readonly ConstantColumn[], named: NamedFields): Extend<CsvChunk> {
  const { separator } = own.header.dialect;
  const dialect = { separator, skipsSpaces: false };
  const names = [...own.header.names, ...constants.map(({ name }) => name)];
  const unnamed = [...own.header.unnamed, ...constants.map(() => false)];
  const format = new CsvFormat({ dialect, names, unnamed }, { ...own.options, ...named });
  const csv = { dialect, columns: names.length, fieldColumns: format.columns, header: "", comments: NO_COMMENTS };
  const quote = (cell: string): string => quoteCell(cell, separator);
  const end = new Snippet(
    constants.map(({ value }) => separator + quote(value ?? own.options.nullText ?? "")).join(""),
  );
  return (chunk) =>
    rewritten(chunk, format, csv, end.length, (row, out) => {
      if (chunk.isPlain(row)) chunk.copyRow(row, out);
      else out.text(chunk.cells(row).values.map(quote).join(separator));
      out.snippet(end);
    });
}

function extendJson(own: JsonFormat, constants: readonly ConstantColumn[], named: NamedFields): Extend<JsonChunk> {
  const format = new JsonFormat({ ...own.options, ...named });
  return (chunk) => {
    const members = constants.map(({ name, value }) => ({
      text: new Snippet(`${JSON.stringify(name)}:${JSON.stringify(value)}`),
      own: chunk.bytes.includes(JSON.stringify(name)) ? chunk.vector(fieldNamed(name)) : undefined,
    }));
    const addedBytes = members.reduce((total, { text }) => total + 1 + text.length, 0);
    return rewritten(chunk, format, undefined, addedBytes, (row, out) => {
      const [start, end] = [chunk.start(row), chunk.end(row)];
      if (chunk.bytes[start] !== OPEN_BRACE) return chunk.copyRow(row, out);
      let first = start + 1;
      while (chunk.bytes[first] <= SPACE) first++;
      let hasMembers = first < end - 1;
      out.copy(chunk.view, start, end - 1);
      for (const { text, own } of members) {
        if (own?.json(row) !== undefined) continue;
        if (hasMembers) out.byte(COMMA);
        out.snippet(text);
        hasMembers = true;
      }
      out.byte(CLOSE_BRACE);
    });
  };
}

function extendChunksLike(chunk: Chunk, constants: readonly ConstantColumn[], named: NamedFields): Extend<never> {
  if (chunk instanceof JsonChunk) return extendJson(chunk.format, constants, named);
  const names = chunk.schema.columns.map(({ name }) => name);
  if (chunk instanceof CsvChunk)
    return extendCsv(
      chunk.format,
      constants.filter(({ name }) => columnOf(names, name) < 0),
      named,
    );
  return extendTyped(
    (chunk as TypedChunk).format,
    constants.filter(({ name }) => !names.includes(name)),
  );
}

/** For the chunks of one file of CSV, JSON, Parquet or Arrow. A row that has a column of its own keeps that. */
export function addingColumns(constants: readonly ConstantColumn[], named: NamedFields): Extend<Chunk> {
  let known: { readonly format: unknown; readonly extend: Extend<never> } | undefined;
  return (chunk) => {
    if (!known || known.format !== chunk.format)
      known = { format: chunk.format, extend: extendChunksLike(chunk, constants, named) };
    return known.extend(chunk as never);
  };
}
