import { types } from "node:util";
import { checkOptions } from "../../util/arguments.js";
import type { Sink } from "../../contracts/sink.js";
import { CsvStyle } from "../../formats/csv/csv-quoting.js";
import type { ByteWriter } from "../../util/byte-writer.js";
import { textOfValue, toJson } from "../../util/json.js";
import { fileSink } from "./file-sink.js";
import { pathOf, separatorOf } from "./input-files.js";
import { checkSeparator } from "./text-sources.js";

export interface CsvSinkOptions {
  /** One character. A tab by default for a .tsv path, and otherwise a comma. */
  readonly separator?: string;
  /** False leaves text that a spreadsheet would run as a formula without its leading `'`. */
  readonly escapeFormulas?: boolean;
  /** The header. It picks the fields of objects, and names the places of arrays. By default all fields are written. */
  readonly columns?: readonly string[];
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : (textOfValue(toJson(value)) ?? "");
}

function hasFields(record: unknown): record is Record<string, unknown> {
  return typeof record === "object" && record !== null && !(Symbol.iterator in record) && !types.isDate(record);
}

/** Writes objects under a header, and arrays as rows. Nested values are JSON. An existing file is replaced. */
export function csvSink<T = unknown>(path: string | URL, options: CsvSinkOptions = {}): Sink<T> {
  checkSeparator(checkOptions(options, ["columns", "separator", "escapeFormulas"], "csvSink()").separator);
  const csv = new CsvStyle(options.separator ?? separatorOf(pathOf(path)), options.escapeFormulas ?? true);
  const known = new Set(options.columns);
  const render = (records: readonly unknown[], out: ByteWriter): string[] => {
    if (!options.columns) for (const record of records.filter(hasFields)) for (const name in record) known.add(name);
    const columns = [...known];
    const valuesOf = (record: unknown): unknown[] => {
      if (!hasFields(record)) return Array.isArray(record) ? record : [record];
      return columns.map((name) => (Object.hasOwn(record, name) ? record[name] : undefined));
    };
    // An empty line would be no row at all.
    for (const record of records) out.text(`${csv.join(valuesOf(record).map(textOf)) || '""'}\n`);
    return columns;
  };
  return fileSink(pathOf(path), { render, csv });
}
