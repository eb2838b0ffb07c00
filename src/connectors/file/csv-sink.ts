import type { Sink } from "../../contracts/sink.js";
import { CsvEncoder } from "../../formats/csv/csv-encoder.js";
import { CsvStyle } from "../../formats/csv/csv-quoting.js";
import { checkOptions } from "../../util/arguments.js";
import { fileSink } from "./file-sink.js";
import { pathOf } from "./input-files.js";
import { checkSeparator, separatorOf } from "../../formats/text-readers.js";
import { described } from "../described.js";

export interface CsvSinkOptions {
  /** One character. A tab by default for a .tsv path, and otherwise a comma. */
  readonly separator?: string;
  /** False leaves text that a spreadsheet would run as a formula without its leading `'`. */
  readonly escapeFormulas?: boolean;
  /** The header. It picks the fields of objects, and names the places of arrays. By default all fields are written. */
  readonly columns?: readonly string[];
}

/** Writes objects under a header, and arrays as rows. Nested values are JSON. An existing file is replaced. */
export function csvSink<T = unknown>(path: string | URL, options: CsvSinkOptions = {}): Sink<T> {
  checkSeparator(checkOptions(options, ["columns", "separator", "escapeFormulas"], "csvSink()").separator);
  const csv = new CsvStyle(options.separator ?? separatorOf(pathOf(path)), options.escapeFormulas ?? true);
  return described(fileSink(pathOf(path), new CsvEncoder(csv, options.columns)), "csvSink", [pathOf(path), options]);
}
