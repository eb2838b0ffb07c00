// Which format a file has, for `sourceFor` and `sinkFor`. A new format is added here.
import { ARROW } from "../../formats/arrow/arrow-format.js";
import type { TableFormat } from "../../formats/columnar/table.js";
import { CsvEncoder } from "../../formats/csv/csv-encoder.js";
import { CsvStyle } from "../../formats/csv/csv-quoting.js";
import type { Encoder } from "../../formats/encoder.js";
import { jsonEncoder } from "../../formats/json/json-encoder.js";
import { PARQUET } from "../../formats/parquet/parquet-format.js";
import { extensionOf } from "../../formats/text-readers.js";
import { ARROW_START, PARQUET_START } from "../../formats/text/binary.js";
import { startOfFile, statusOf } from "./file-bytes.js";

export const OUTPUT_FORMATS = ["jsonl", "csv", "tsv", "parquet", "arrow"] as const;

function tableFormatNamed(extension: string): TableFormat | undefined {
  if (extension === "parquet") return PARQUET;
  return ["arrow", "arrows", "feather", "ipc"].includes(extension) ? ARROW : undefined;
}

/** Judges by the file's name or its first bytes, and gives undefined for text. Looking into a pipe would use them up. */
export function tableFormatOf(file: string): TableFormat | undefined {
  const named = tableFormatNamed(extensionOf(file));
  if (named || !statusOf(file).isFile()) return named;
  const start = startOfFile(file, 8);
  return PARQUET_START.test(start) ? PARQUET : ARROW_START.test(start) ? ARROW : undefined;
}

/** An unknown extension gets JSON Lines, unless it promises a format that we cannot write. */
export function outputFormatNamed(extension: string, escapeFormulas: boolean): Encoder | TableFormat | undefined {
  if (["xlsx", "xls", "ods", "zip"].includes(extension)) return undefined;
  if (extension !== "csv" && extension !== "tsv") return tableFormatNamed(extension) ?? jsonEncoder();
  return new CsvEncoder(new CsvStyle(extension === "csv" ? "," : "\t", escapeFormulas));
}
