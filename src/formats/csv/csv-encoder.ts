import { types } from "node:util";
import { recordsOf, type Rows } from "../../data/chunk.js";
import { ProjectedChunk } from "../../data/projected-chunk.js";
import { type Projection, WHOLE_ROW } from "../../data/projection.js";
import type { ByteWriter } from "../../util/byte-writer.js";
import { textOfValue, toJson } from "../../util/json.js";
import { TypedChunk } from "../columnar/typed-chunk.js";
import { LINE_FEED } from "../decoder.js";
import type { Encoder } from "../encoder.js";
import { CsvChunk } from "./csv-chunk.js";
import type { CsvStyle } from "./csv-quoting.js";
import { ProjectedCsv } from "./projected-csv.js";

function hasFields(record: unknown): record is Record<string, unknown> {
  if (typeof record !== "object" || record === null || Symbol.iterator in record) return false;
  return record.constructor === Object || !types.isDate(record);
}

function hasFlatRows(value: unknown): boolean {
  return value instanceof CsvChunk
    ? !value.format.differsFromRecords
    : value instanceof TypedChunk && value.format.isFlat;
}

/** The projection that all the records are results of, if there is one. */
function projectionOf({ values: all, chunk }: Rows): { key: string; projection: Projection } | undefined {
  const values = chunk ? all.slice(0, 1) : all;
  const [first] = values;
  if (first instanceof ProjectedChunk) {
    const isAlike = (value: unknown): boolean =>
      value === first || (value instanceof ProjectedChunk && value.format.key === first.format.key);
    return values.every(isAlike) ? { key: first.format.key, projection: first.projection } : undefined;
  }
  return values.length > 0 && values.every(hasFlatRows) ? { key: "", projection: WHOLE_ROW } : undefined;
}

/** Writes objects under their fields' names and arrays as rows. Results of `select` and `pairs` never become objects. */
export class CsvEncoder implements Encoder {
  private readonly known: Set<string>;
  private readonly lastNames: string[] = [];
  private readonly separator: number;
  /** False where the separator may be a part of a number, which then needs quotes. */
  private readonly numbersArePlain: boolean;
  private readonly projections = new Map<string, ProjectedCsv>();

  /** `columns` picks the fields to write. Without it, each field that comes gets a column. */
  constructor(
    readonly csv: CsvStyle,
    private readonly columns?: readonly string[],
  ) {
    this.known = new Set(columns);
    this.separator = csv.separator.charCodeAt(0);
    this.numbersArePlain = !/[\d-]/.test(csv.separator);
  }

  encode(records: Rows, out: ByteWriter, ends?: Int32Array): readonly string[] {
    const shared = this.columns ? undefined : projectionOf(records);
    if (!shared) return this.encodeObjects(recordsOf(records), out, ends);
    const { key, projection } = shared;
    if (!this.projections.has(key)) this.projections.set(key, new ProjectedCsv(projection, this.csv));
    return this.projections.get(key)!.encode(records, out, ends);
  }

  /** Records mostly have the names of the one before, in the same order. */
  private addColumns(records: readonly unknown[]): void {
    const { known, lastNames } = this;
    for (const record of records) {
      let at = 0;
      if (hasFields(record))
        for (const name in record) if (lastNames[at++] !== name) known.add((lastNames[at - 1] = name));
    }
  }

  /** Writes the values for as long as their names come in the order of the columns, and returns how many that was. */
  private writeInOrder(record: Record<string, unknown>, columns: readonly string[], out: ByteWriter): number {
    let cell = 0;
    // V8 reads a field by its place inside for-in, and by a search for its name elsewhere.
    for (const name in record) {
      if (name !== columns[cell] || !Object.prototype.hasOwnProperty.call(record, name)) break;
      if (cell++ > 0) out.byte(this.separator);
      this.writeCell(record[name], out);
    }
    return cell;
  }

  private writeCell(value: unknown, out: ByteWriter): void {
    if (typeof value === "string") this.csv.writeText(value, out);
    else if (typeof value === "number" && (value | 0) === value && this.numbersArePlain) out.decimal(value);
    else this.csv.writeText(textOfValue(toJson(value)) ?? "", out);
  }

  private encodeObjects(records: readonly unknown[], out: ByteWriter, ends?: Int32Array): string[] {
    if (!this.columns) this.addColumns(records);
    const columns = [...this.known];
    for (let at = 0; at < records.length; at++) {
      const record = records[at];
      const start = out.length;
      const isNamed = hasFields(record);
      const cells: readonly unknown[] = isNamed ? columns : Array.isArray(record) ? record : [record];
      for (let cell = isNamed ? this.writeInOrder(record, columns, out) : 0; cell < cells.length; cell++) {
        if (cell > 0) out.byte(this.separator);
        if (!isNamed) this.writeCell(cells[cell], out);
        else if (Object.hasOwn(record, columns[cell])) this.writeCell(record[columns[cell]], out);
      }
      // An empty line would be no row at all.
      if (out.length === start) out.text('""');
      out.byte(LINE_FEED);
      if (ends) ends[at] = out.length;
    }
    return columns;
  }
}
