// Splits a column into those that Parquet stores, with their levels. For nested ones this is Dremel's record shredding.
import { type DataType, widthOf } from "../../data/data-type.js";
import { parquetKernel } from "../../kernels/parquet-kernel.js";
import { bufferOf, ByteWriter, ownCopyOf } from "../../util/byte-writer.js";
import { type ColumnData, NULL } from "../columnar/column-data.js";
import { PHYSICAL, type StoredType } from "./stored-types.js";

/** The entries of one stored column. */
export interface Shredded {
  readonly type: DataType;
  /** Those that are not null, one after another. */
  readonly values: Buffer;
  readonly valueCount: number;
  readonly definitions: Int32Array;
  /** Empty outside of lists. */
  readonly repetitions: Int32Array;
}

/** The entries as far as the levels above a value have made them. */
interface Entries {
  /** By entry, its row in the column. It is NULL below a null or an empty list. */
  readonly rows: Int32Array;
  readonly definitions: Int32Array;
  readonly repetitions: Int32Array;
  /** How many lists they are in. */
  readonly depth: number;
}

const NO_LEVELS = new Int32Array(0);

/** Gives each item of a list an entry of its own. */
function entriesOfItems({ rows, definitions, repetitions, depth }: Entries, offsets: Int32Array): Entries {
  const lengths = rows.map((row) => (row === NULL ? 0 : offsets[row + 1] - offsets[row]));
  const count = lengths.reduce((total, length) => total + Math.max(length, 1), 0);
  const items = {
    rows: new Int32Array(count),
    definitions: new Int32Array(count),
    repetitions: new Int32Array(count),
    depth: depth + 1,
  };
  for (let entry = 0, at = 0; entry < rows.length; entry++) {
    const isEmpty = lengths[entry] === 0;
    for (let item = 0; item === 0 || item < lengths[entry]; item++, at++) {
      items.rows[at] = isEmpty ? NULL : offsets[rows[entry]] + item;
      items.definitions[at] = definitions[entry] + (isEmpty ? 0 : 1);
      items.repetitions[at] = item > 0 ? depth + 1 : depth > 0 ? repetitions[entry] : 0;
    }
  }
  return items;
}

function shredNested(type: DataType, data: ColumnData, outer: Entries, isKey = false): Shredded[] {
  const rows = outer.rows.map((row) => (row !== NULL && data.find(row) ? row : NULL));
  if (isKey && rows.some((row, at) => row !== outer.rows[at]))
    throw new Error("A map has a null key, which Parquet cannot store.");
  const definitions = isKey
    ? outer.definitions
    : outer.definitions.map((level, at) => level + (rows[at] === NULL ? 0 : 1));
  const entries = { ...outer, rows, definitions };
  if (type.kind === "struct") {
    return data.members(type.fields.length).flatMap((member, at) => shredNested(type.fields[at].type, member, entries));
  }
  if ("item" in type) {
    const { items, offsets } = data.items();
    const { item } = type;
    const inner = entriesOfItems(entries, offsets);
    if (type.kind === "list" || item.kind !== "struct") return shredNested(item, items, inner);
    return items.members(2).flatMap((member, at) => shredNested(item.fields[at].type, member, inner, at === 0));
  }
  const present = rows.filter((row) => row !== NULL);
  const prefix = widthOf(type) === 0 ? 4 : 0;
  const out = new ByteWriter();
  for (const row of present) if (data.find(row)) out.copy(data.view, data.from - prefix, data.to);
  return [{ type, values: out.take(), valueCount: present.length, definitions, repetitions: outer.repetitions }];
}

/** The column must be as a ColumnBuilder makes it. Its bytes are then in the plain encoding already, unless it is nested. */
export function shred(type: DataType, data: ColumnData): Shredded[] {
  const { size, starts, bytes } = data;
  const definitions = new Int32Array(size);
  if (type.kind === "struct" || "item" in type) {
    return shredNested(type, data, {
      rows: definitions.map((_, row) => row),
      definitions,
      repetitions: NO_LEVELS,
      depth: 0,
    });
  }
  let valueCount = size;
  definitions.fill(1);
  for (let row = 0; starts && row < size; row++) {
    if (starts[row] !== NULL) continue;
    definitions[row] = 0;
    valueCount--;
  }
  return [{ type, values: bytes, valueCount, definitions, repetitions: NO_LEVELS }];
}

/** The values in their stored width. They may hold only until the next call. */
export function storedValues({ type, values, valueCount }: Shredded, { physical, width }: StoredType): Uint8Array {
  const ownWidth = widthOf(type);
  if (type.kind === "decimal") {
    const kernel = parquetKernel();
    const [from, out] = [kernel.copyIn(values), kernel.allocate(valueCount * width)];
    kernel.run.narrowDecimals(from, ownWidth, valueCount, width, physical === PHYSICAL.FIXED, out);
    return kernel.bytes.subarray(out, out + valueCount * width);
  }
  if (ownWidth === width || valueCount === 0) return values;
  const isSigned = type.kind === "int" && type.isSigned;
  const Numbers = ownWidth === 1 ? (isSigned ? Int8Array : Uint8Array) : isSigned ? Int16Array : Uint16Array;
  return bufferOf(new Int32Array(new Numbers(ownCopyOf(values).buffer as ArrayBuffer)));
}
