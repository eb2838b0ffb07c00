// Writes Parquet with Arrow's Rust library, which takes record batches and holds one row group at a time.
import { RecordBatchStreamWriter } from "apache-arrow";
import {
  Compression,
  EnabledStatistics,
  type RecordBatch,
  Table,
  transformParquetStream,
  type WriterProperties,
  WriterPropertiesBuilder,
} from "parquet-wasm/node";
import type { DataType, TypedField } from "../../data/data-type.js";
import { printable, WatersmeetError } from "../../util/errors.js";
import { RecordBatches } from "../arrow/record-batches.js";
import type { ColumnData } from "../columnar/column-data.js";
import type { TableBatch, TableWriter } from "../columnar/table.js";
import { withAnnotations } from "./annotations.js";

const ROW_GROUP_ROWS = 2 ** 17;
// The library takes several times these sizes in memory, and WebAssembly never gives any back.
const ROW_GROUP_BYTES = 2 ** 23;
const PAGE_BYTES = 2 ** 17;

function hasEmptyStruct(type: DataType): boolean {
  if (type.kind !== "struct") return "item" in type && hasEmptyStruct(type.item);
  return type.fields.length === 0 || type.fields.some((field) => hasEmptyStruct(field.type));
}

function wasmBatchOf(fields: readonly TypedField[], columns: readonly ColumnData[]): RecordBatch {
  const stream = RecordBatchStreamWriter.writeAll([new RecordBatches(fields).of(columns)]);
  const table = Table.fromIPCStream(stream.toUint8Array(true));
  const batch = table.recordBatch(0)!;
  table.free();
  return batch;
}

/** For such a column the library would fill a dictionary in every row group, only to give it up. */
function isMostlyDistinct(column: ColumnData): boolean {
  const seen = new Set<string>();
  for (let row = 0; row < column.size; row++) {
    if (column.find(row)) seen.add(column.bytes.toString("latin1", column.from, column.to));
  }
  return seen.size > column.size * 0.9;
}

function propertiesFor({ fields, columns }: TableBatch): WriterProperties {
  let properties = new WriterPropertiesBuilder()
    .setCompression(Compression.SNAPPY)
    .setStatisticsEnabled(EnabledStatistics.Chunk)
    .setDataPageSizeLimit(PAGE_BYTES)
    .setMaxRowGroupSize(ROW_GROUP_ROWS)
    .setMaxRowGroupBytes(ROW_GROUP_BYTES);
  for (const [at, { name }] of fields.entries()) {
    if (isMostlyDistinct(columns[at])) properties = properties.setColumnDictionaryEnabled(name, false);
  }
  return properties.build();
}

export function parquetWriter(sample: TableBatch): TableWriter {
  const { fields } = sample;
  const empty = fields.find(({ type }) => hasEmptyStruct(type));
  if (empty) {
    throw new WatersmeetError(
      `The column "${printable(empty.name)}" has objects with no field, which Parquet cannot store. Leave it out.`,
    );
  }
  const { readable, writable } = new TransformStream<RecordBatch>();
  const input = writable.getWriter();
  const pieces: Uint8Array[] = [];
  const encoded = transformParquetStream(readable, propertiesFor(sample)).then(async (output) => {
    for await (const piece of output) pieces.push(piece as Uint8Array);
  });
  return {
    async write(columns): Promise<Uint8Array[]> {
      // After a failure the library takes no more, so the write alone might never settle.
      await Promise.race([encoded, input.write(wasmBatchOf(fields, columns))]);
      return pieces.splice(0);
    },
    async end(): Promise<Uint8Array[]> {
      await Promise.all([encoded, input.close()]);
      return withAnnotations(Buffer.concat(pieces.splice(0)), fields);
    },
  };
}
