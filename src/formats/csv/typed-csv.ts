// Writes typed rows as CSV, a batch at a time.
import { type DataType, STRING_TYPE } from "../../data/data-type.js";
import { columnKernel } from "../../kernels/column-kernel.js";
import { COLUMN_LENGTH } from "../../kernels/column-layout.js";
import { ByteWriter } from "../../util/byte-writer.js";
import { ColumnBuilder, type ColumnData } from "../columnar/column-data.js";
import { copyInColumn, formOf, mostTextBytes } from "../columnar/kernel-columns.js";
import type { TypedSide } from "../columnar/typed-side.js";
import { typedVector } from "../columnar/typed-vectors.js";
import type { Spans } from "../text/spans.js";
import { type CsvStyle, MAY_START_FORMULA } from "./csv-quoting.js";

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
 * Gives each result the cells of these columns, which are named by their place. It leaves unresolved the rows that may
 * need an escape, and all if a number or a time might need quotes.
 */
export function writeTypedCells(
  side: TypedSide,
  columns: readonly number[],
  { separator }: CsvStyle,
  spans: Spans,
): void {
  if (/[\w+\-.:]/.test(separator)) return;
  const rows = side.size;
  const types = columns.map((column) => side.fields[column].type);
  // These come first, since their vectors use the kernel too.
  const strings = types.map((type, at) =>
    formOf(type) === undefined ? asStrings(type, side.gather(columns[at])) : undefined,
  );
  const kernel = columnKernel();
  const formulaStarts = kernel.constant(MAY_START_FORMULA);
  const [column, cells, spansAt] = [4 * COLUMN_LENGTH, 8 * rows * columns.length, 8 * rows].map((bytes) =>
    kernel.allocate(bytes),
  );
  const separatorByte = separator.charCodeAt(0);
  let room = 0;
  for (const [at, type] of types.entries()) {
    const data = strings[at] ?? side.gather(columns[at]);
    copyInColumn(kernel, strings[at] ? STRING_TYPE : type, data, column);
    const most = data.width === 0 ? 2 * data.bytes.length : rows * mostTextBytes(type);
    kernel.run.listCells(column, rows, separatorByte, formulaStarts, cells + 8 * rows * at, kernel.allocate(most));
    room += rows + most;
  }
  const out = kernel.allocate(room);
  const length = kernel.run.joinCells(cells, columns.length, rows, separatorByte, out, spansAt);
  spans.adopt(kernel.bytes.subarray(out, out + length), kernel.intsAt(spansAt, 2 * rows));
}
