// From the values of a page, as Parquet stores them, to a column of their type.
import type { DataPageHeader, Encoding, SchemaElement, SchemaTree } from "hyparquet";
import { readDataPage } from "hyparquet/src/datapage.js";
import { widthOf } from "../../data/data-type.js";
import { bufferOf, ByteWriter, viewOf } from "../../util/byte-writer.js";
import { ColumnBuilder, ColumnData } from "../columnar/column-data.js";
import type { Leaf } from "./parquet-schema.js";

const WIDTHS: Readonly<Record<string, number>> = { BOOLEAN: 1, INT32: 4, INT64: 8, INT96: 12, FLOAT: 4, DOUBLE: 8 };

function storedWidth({ type, type_length: length }: SchemaElement): number {
  return type === "FIXED_LEN_BYTE_ARRAY" ? length! : (WIDTHS[type!] ?? 0);
}

/** The plain encoding is the layout of ColumnData, so nothing is copied. */
function plainValues(bytes: Buffer, count: number, width: number): ColumnData {
  const starts = width === 0 ? new Int32Array(count) : undefined;
  let end = count * width;
  for (let row = 0, view = viewOf(bytes); starts && row < count; row++) {
    starts[row] = end + 4;
    end += 4 + view.getUint32(end, true);
  }
  if (end > bytes.length) throw new Error("a page is cut short");
  return new ColumnData(count, bytes, width, starts);
}

/** Hyparquet reads the other encodings, as a page with no levels. */
function encodedValues(bytes: Buffer, count: number, encoding: Encoding, element: SchemaElement): ColumnData {
  const required = { element: { ...element, repetition_type: "REQUIRED" }, children: [] } as unknown as SchemaTree;
  const decoder = { type: element.type!, element, schemaPath: [required, required] };
  const header = { num_values: count, encoding } as DataPageHeader;
  const { dataPage: values } = readDataPage(bytes, header, decoder as Parameters<typeof readDataPage>[2]);
  const width = storedWidth(element);
  if (ArrayBuffer.isView(values)) return new ColumnData(count, bufferOf(values), width);
  if (element.type === "BOOLEAN") return new ColumnData(count, Buffer.from(values), width);
  const builder = new ColumnBuilder(width, count, new ByteWriter());
  for (const value of values as Uint8Array[]) builder.add(viewOf(value), 0, value.length);
  return builder.finish();
}

/** Parquet stores a decimal in as few bytes as it needs, and as big-endian unless that is an integer type. */
function decimals(stored: ColumnData, width: number, isBigEndian: boolean): ColumnData {
  const bytes = Buffer.allocUnsafe(stored.size * width);
  for (let row = 0, at = 0; row < stored.size; row++) {
    stored.find(row);
    const { from, to } = stored;
    const sign = stored.bytes[isBigEndian ? from : to - 1] > 127 ? 255 : 0;
    for (let byte = 0; byte < width; byte++) {
      bytes[at++] = byte < to - from ? stored.bytes[isBigEndian ? to - 1 - byte : from + byte] : sign;
    }
  }
  return new ColumnData(stored.size, bytes, width);
}

/** An integer of 8 or 16 bits keeps the 32 in which it is stored. */
export function decodeValues(bytes: Buffer, count: number, encoding: Encoding, { element, type }: Leaf): ColumnData {
  const stored =
    count === 0 || (encoding === "PLAIN" && element.type !== "BOOLEAN")
      ? plainValues(bytes, count, storedWidth(element))
      : encodedValues(bytes, count, encoding, element);
  return type.kind === "decimal" ? decimals(stored, widthOf(type), !element.type!.startsWith("INT")) : stored;
}
