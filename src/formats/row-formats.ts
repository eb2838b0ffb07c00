import type { RowFormat } from "../data/chunk.js";
import type { CsvHeader } from "./csv/csv-header.js";
import { CsvFormat } from "./csv/csv-chunk.js";
import { JsonFormat } from "./json/json-chunk.js";
import type { RowOptions } from "./text/text-chunk.js";

/** Makes a layout again from its `spec`, after a checkpoint or on another thread. */
export function rowFormatOf(spec: unknown): RowFormat {
  const { header, options } = spec as { header?: CsvHeader; options: RowOptions };
  return header ? new CsvFormat(header, options) : new JsonFormat(options);
}
