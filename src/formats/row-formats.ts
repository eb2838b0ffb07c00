import type { RowFormat } from "../data/chunk.js";
import { EncodedFormat } from "../data/encoded-chunk.js";
import { ProjectedFormat } from "../data/projected-chunk.js";
import { isPlainObject } from "../util/plain-data.js";
import { TypedFormat, type TypedSpec } from "./columnar/typed-chunk.js";
import { CsvFormat } from "./csv/csv-chunk.js";
import type { CsvHeader } from "./csv/csv-header.js";
import { JsonFormat } from "./json/json-chunk.js";
import type { RowOptions } from "./text/text-chunk.js";

/** Makes a format again from its `spec`, after a checkpoint or on another thread. */
export function rowFormatOf(spec: unknown): RowFormat {
  if (isPlainObject(spec) && "lineColumns" in spec) return new EncodedFormat(spec as EncodedFormat["spec"]);
  if (isPlainObject(spec) && "projection" in spec) return new ProjectedFormat(spec as ProjectedFormat["spec"]);
  if (isPlainObject(spec) && "unread" in spec) return new TypedFormat(spec as unknown as TypedSpec);
  const { header, options } = spec as { header?: CsvHeader; options: RowOptions };
  return header ? new CsvFormat(header, options) : new JsonFormat(options);
}
