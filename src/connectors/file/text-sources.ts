// The library's sources over text files.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { ReadContext, Source } from "../../contracts/source.js";
import { CsvReader } from "../../formats/csv/csv-reader.js";
import type { ByteReader, Decoded } from "../../formats/decoder.js";
import { jsonDocument } from "../../formats/json/json-document.js";
import { JsonReader } from "../../formats/json/json-reader.js";
import { checkEncoding } from "../../formats/text/encoding.js";
import { byLine, plainLines } from "../../formats/text/lines.js";
import { namedFields } from "../../formats/text/text-chunk.js";
import { checkOptions } from "../../util/arguments.js";
import { quoted, UsageError } from "../../util/errors.js";
import { validated } from "../validated.js";
import { readDocument } from "./document.js";
import { extensionOf, type FileReader, fileSource, pathOf, separatorOf } from "./input-files.js";

export interface TextOptions {
  /** Such as "gbk" or "windows-1252". UTF-8 by default. A byte order mark wins over it. */
  readonly encoding?: string;
}

export interface TextFileOptions extends TextOptions {
  /** True declares that a named pipe will end, so that it can be read in batch mode. */
  readonly bounded?: boolean;
  /** True goes on to read what is appended to the file, for ever. */
  readonly follow?: boolean;
}

export interface JsonOptions<T = unknown> extends TextFileOptions {
  /** A Standard Schema validator, such as zod's. It types the stream, and what it refuses goes to the dead letters. */
  readonly schema?: StandardSchemaV1<unknown, T>;
}

export interface CsvOptions<T = unknown> extends JsonOptions<T> {
  /** Names the columns of a file that has no header. */
  readonly columns?: readonly string[];
  /** Columns that the header must have in any letter case, beside those that the job names as key or timestamp. */
  readonly requiredColumns?: readonly string[];
  /** One character. By default the header shows whether it is a comma, semicolon, tab or pipe. */
  readonly separator?: string;
  /** False where quotes are plain text, as in many exports with tabs. */
  readonly quotes?: boolean;
  /** The text that stands for a missing value, such as "NA". Such cells become null. */
  readonly null?: string;
}

export function checkSeparator(separator: string | undefined): string | undefined {
  if (separator === undefined || (Buffer.byteLength(separator) === 1 && !/["\r\n]/.test(separator))) return separator;
  throw new UsageError(`The separator must be one ASCII character and no quote, but is ${quoted(separator)}.`);
}

function documentSource<T>(
  path: string | URL,
  options: TextFileOptions,
  reader: (decoded: Decoded<T>, context: ReadContext) => ByteReader,
): Source<T> {
  const encoding = checkEncoding(options.encoding);
  const read: FileReader<T> = (file, bytes, context) =>
    readDocument(file, bytes, { encoding, reader: (decoded) => reader(decoded, context) }, context);
  const source = fileSource(pathOf(path), read, { follows: options.follow });
  return { ...source, bounded: options.bounded ?? source.bounded };
}

export function textFileSource(path: string | URL, options: TextFileOptions = {}): Source<string> {
  checkOptions(options, ["encoding", "bounded", "follow"], "readTextFile()");
  return documentSource<string>(path, options, (decoded) => byLine(plainLines(decoded), decoded));
}

/** The rows of a CSV or TSV file, folder or glob, as objects whose values are the cells' text. */
export function csvSource<T = Record<string, string | null>>(
  path: string | URL,
  options: CsvOptions<T> & { null: string },
): Source<T>;
export function csvSource<T = Record<string, string>>(path: string | URL, options?: CsvOptions<T>): Source<T>;
export function csvSource(path: string | URL, options: CsvOptions = {}): Source<unknown> {
  checkOptions(
    options,
    ["encoding", "bounded", "follow", "columns", "requiredColumns", "separator", "quotes", "null", "schema"],
    "csvSource()",
  );
  const { columns, requiredColumns = [], null: nullText } = options;
  const separator = checkSeparator(options.separator);
  const source = documentSource(path, options, (decoded, context) => {
    const fields = [...new Set([...context.fields, ...requiredColumns])];
    const likelySeparator = separatorOf(decoded.name);
    const settings = {
      rows: { ...namedFields({ ...context, fields }), nullText, quotes: options.quotes },
      columns,
      separator,
      likelySeparator,
    };
    return byLine(new CsvReader(settings, decoded), decoded);
  });
  return validated({ ...source, emptyIsMissing: true, failsFast: true }, options.schema);
}

/** The records of JSON Lines files, or of JSON files that are one array. */
export function jsonSource<T = Record<string, unknown>>(path: string | URL, options: JsonOptions<T> = {}): Source<T> {
  checkOptions(options, ["encoding", "bounded", "follow", "schema"], "jsonSource()");
  const source = documentSource<T>(path, options, (decoded, context) =>
    jsonDocument(new JsonReader(namedFields(context), decoded), decoded, extensionOf(decoded.name) !== "json"),
  );
  return validated({ ...source, failsFast: true }, options.schema);
}
