// Lays columns out as Arrow's record batches.
import * as arrow from "apache-arrow";
import { type DataType, type TypedField, widthOf } from "../../data/data-type.js";
import { ByteWriter, ownCopyOf } from "../../util/byte-writer.js";
import type { ColumnData } from "../columnar/column-data.js";
import { arrowFields } from "./arrow-types.js";

function bitmap(size: number, isSet: (row: number) => boolean): Uint8Array {
  const bits = new Uint8Array(Math.ceil(size / 8));
  for (let row = 0; row < size; row++) if (isSet(row)) bits[row >> 3] |= 1 << (row & 7);
  return bits;
}

/** Arrow keeps a place for each null. */
function fixedValues(column: ColumnData, width: number): Uint8Array {
  if (!column.starts) return column.bytes;
  const out = new ByteWriter(column.size * width);
  const zeros = new DataView(new ArrayBuffer(width));
  for (let row = 0; row < column.size; row++) {
    if (column.find(row)) out.copy(column.view, column.from, column.to);
    else out.copy(zeros, 0, width);
  }
  return ownCopyOf(out.take());
}

function variableValues(column: ColumnData): { data: Uint8Array; valueOffsets: Int32Array } {
  const out = new ByteWriter(column.bytes.length);
  const valueOffsets = new Int32Array(column.size + 1);
  for (let row = 0; row < column.size; row++) {
    if (column.find(row)) out.copy(column.view, column.from, column.to);
    valueOffsets[row + 1] = out.length;
  }
  return { data: out.take(), valueOffsets };
}

/** The strings of one column. Those that a batch adds become a delta of the dictionary. */
class StringDictionary {
  private readonly indexes = new Map<string, number>();
  private dictionary: arrow.Vector | undefined;

  encode(column: ColumnData): { data: Int32Array; dictionary: arrow.Vector } {
    const { indexes } = this;
    const data = new Int32Array(column.size);
    const added: string[] = [];
    for (let row = 0; row < column.size; row++) {
      if (!column.find(row)) continue;
      const text = column.bytes.toString("utf8", column.from, column.to);
      if (!indexes.has(text)) added.push(text);
      data[row] = indexes.get(text) ?? indexes.set(text, indexes.size).size - 1;
    }
    if (!this.dictionary || added.length > 0) {
      const delta = arrow.vectorFromArray(added, new arrow.Utf8());
      this.dictionary = this.dictionary?.concat(delta) ?? delta;
    }
    return { data, dictionary: this.dictionary };
  }
}

/** Makes the record batches of one Arrow file or stream. */
export class RecordBatches {
  readonly schema: arrow.Schema;
  private readonly dictionaries = new Map<arrow.DataType, StringDictionary>();

  constructor(private readonly fields: readonly TypedField[]) {
    this.schema = new arrow.Schema(arrowFields(fields));
  }

  of(columns: readonly ColumnData[]): arrow.RecordBatch {
    const { schema, fields } = this;
    const children = columns.map((column, at) => this.dataOf(column, fields[at].type, schema.fields[at].type));
    const length = columns[0]?.size ?? 0;
    return new arrow.RecordBatch(schema, arrow.makeData({ type: new arrow.Struct(schema.fields), length, children }));
  }

  private dataOf(column: ColumnData, type: DataType, arrowType: arrow.DataType): arrow.Data {
    const nullBitmap = column.starts && bitmap(column.size, (row) => column.find(row));
    return arrow.makeData({
      type: arrowType,
      length: column.size,
      nullBitmap,
      ...this.buffersOf(column, type, arrowType),
    });
  }

  private buffersOf(column: ColumnData, type: DataType, arrowType: arrow.DataType): object {
    const childOf = (data: ColumnData, type: DataType, at: number): arrow.Data =>
      this.dataOf(data, type, arrowType.children[at].type);
    if (type.kind === "boolean") {
      return { data: bitmap(column.size, (row) => column.find(row) && column.bytes[column.from] !== 0) };
    }
    if (type.kind === "struct") {
      return {
        children: column.members(type.fields.length).map((data, at) => childOf(data, type.fields[at].type, at)),
      };
    }
    if ("item" in type) {
      const { items, offsets } = column.items();
      return { valueOffsets: offsets, child: childOf(items, type.item, 0) };
    }
    if (type.kind === "string" && type.isDictionary) {
      if (!this.dictionaries.has(arrowType)) this.dictionaries.set(arrowType, new StringDictionary());
      return this.dictionaries.get(arrowType)!.encode(column);
    }
    return widthOf(type) > 0 ? { data: fixedValues(column, widthOf(type)) } : variableValues(column);
  }
}
