// Writes typed rows as CSV, a batch at a time.
import { type DataType, STRING_TYPE } from "../../data/data-type.js";
import type { SideRows } from "../../data/projected-vectors.js";
import { columnKernel } from "../../kernels/column-kernel.js";
import { COLUMN_LENGTH } from "../../kernels/column-layout.js";
import { ByteWriter } from "../../util/byte-writer.js";
import { ColumnBuilder, type ColumnData } from "../columnar/column-data.js";
import { Gatherer } from "../columnar/gather.js";
import { copyInColumn, formOf, mostTextBytes } from "../columnar/kernel-columns.js";
import type { TypedFormat } from "../columnar/typed-chunk.js";
import { typedVector } from "../columnar/typed-vectors.js";
import type { Spans } from "../text/spans.js";
import { type CsvStyle, MAY_START_FORMULA } from "./csv-quoting.js";

const gatherer = new Gatherer();

function asStrings(type: DataType, data: ColumnData): ColumnData {
  const vector = typedVector(type, data);
  const builder = new ColumnBuilder(0, data.size, new ByteWriter());
  for (let row = 0; row < data.size; row++) {
    builder.open();
    builder.out.text(vector.text(row) ?? "");
    builder.close();
  }
  return builder.finish();
}

/**
 * Gives each result the cells of these columns, which are named by their place in the format that all the side's rows
 * have. It leaves unresolved the rows that may need an escape, and all if a number or a time might need quotes.
 */
export function writeTypedCells(
  side: SideRows,
  format: TypedFormat,
  columns: readonly number[],
  { separator }: CsvStyle,
  spans: Spans,
): void {
  if (/[\w+\-.:]/.test(separator)) return;
  const rows = side.chunks.length;
  const types = columns.map((column) => format.spec.fields[column].type);
  // These come first, since their vectors use the kernel too.
  const strings = types.map((type, at) =>
    formOf(type) === undefined ? asStrings(type, gatherer.gather(side, format, columns[at])) : undefined,
  );
  const kernel = columnKernel();
  const formulaStarts = kernel.constant(MAY_START_FORMULA);
  const [table, spansAt] = [kernel.allocate(4 * COLUMN_LENGTH * columns.length), kernel.allocate(8 * rows)];
  let room = 0;
  for (const [at, type] of types.entries()) {
    const data = strings[at] ?? gatherer.gather(side, format, columns[at]);
    copyInColumn(kernel, strings[at] ? STRING_TYPE : type, data, table + 4 * COLUMN_LENGTH * at);
    room += rows + (data.width === 0 ? 2 * data.bytes.length : rows * mostTextBytes(type));
  }
  const out = kernel.allocate(room);
  const length = kernel.run.writeCsvRows(
    table,
    columns.length,
    rows,
    separator.charCodeAt(0),
    formulaStarts,
    out,
    spansAt,
  );
  spans.adopt(kernel.bytes.subarray(out, out + length), kernel.intsAt(spansAt, 2 * rows));
}
