import { open, stat } from "node:fs/promises";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Source, SourceBatch } from "../../contracts/source.js";
import { BATCH_SIZE } from "../../data/batch.js";
import { Decoded, type LineReader } from "../../formats/decoder.js";
import { JsonReader } from "../../formats/json/json-reader.js";
import { bareMetadata, rowJson } from "../../formats/parquet/parquet-rows.js";
import { PARQUET_START } from "../../formats/text/binary.js";
import { WholeLines } from "../../formats/text/lines.js";
import { namedFields } from "../../formats/text/text-chunk.js";
import { checkOptions } from "../../util/arguments.js";
import { codeOf, messageOf, printable, WatersmeetError } from "../../util/errors.js";
import { cannot } from "../../util/system-errors.js";
import { validated } from "../validated.js";
import { type PartsContext, readParts } from "./document-parts.js";
import { extensionOf, fileSource, pathOf } from "./input-files.js";

export interface ParquetOptions<T = unknown> {
  /** A Standard Schema validator, such as zod's. It types the stream, and what it refuses goes to the dead letters. */
  readonly schema?: StandardSchemaV1<unknown, T>;
}

interface ParquetFormat<T> {
  readonly decimalsAreText: boolean;
  /** Takes the rows as JSON Lines. */
  readonly reader: (decoded: Decoded<T>) => LineReader;
}

/** By its name or its first bytes. A pipe is not looked into, for that would use them up. */
export async function isParquet(file: string): Promise<boolean> {
  if (extensionOf(file) === "parquet") return true;
  if (!(await stat(file)).isFile()) return false;
  const handle = await open(file);
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(5)).finally(() => handle.close());
  return PARQUET_START.test(buffer.toString("latin1", 0, bytesRead));
}

async function* jsonLinesOf(path: string, decimalsAreText: boolean): AsyncGenerator<Buffer> {
  const { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects, parquetSchema } = await import("hyparquet");
  const { compressors } = await import("hyparquet-compressors");
  const file = await asyncBufferFromFile(path);
  const whole = await parquetMetadataAsync(file, { geoparquet: false });
  const jsonOf = rowJson(parquetSchema(whole), decimalsAreText);
  const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  const parsers = {
    stringFromBytes: (bytes: Uint8Array) => bytes && text.decode(bytes),
    timestampFromNanoseconds: (nanoseconds: bigint) => nanoseconds,
  };
  for (let group = 0; group < whole.row_groups.length; group++) {
    const metadata = bareMetadata(whole, group);
    const rows = await parquetReadObjects({ file, metadata, compressors, parsers, utf8: false });
    for (let at = 0; at < rows.length; at += BATCH_SIZE) {
      const lines = rows.slice(at, at + BATCH_SIZE).map((row) => jsonOf(row));
      yield Buffer.from(`${lines.join("\n")}\n`);
    }
  }
}

/** Holds one row group at a time. A row's number stands for its line. */
export async function* readParquet<T>(
  path: string,
  format: ParquetFormat<T>,
  context: PartsContext,
): AsyncGenerator<SourceBatch<T>> {
  const decoded = new Decoded<T>(path, context.preview);
  const reader = new WholeLines(format.reader(decoded), decoded);
  try {
    yield* readParts(jsonLinesOf(path, format.decimalsAreText), reader, decoded, context);
  } catch (error) {
    if (error instanceof WatersmeetError || /^E[A-Z]+$/.test(codeOf(error) ?? "")) throw cannot(`read ${path}`, error);
    const message = `Cannot read ${path} as Parquet (${messageOf(error)}). Check that it is whole, or export it again.`;
    throw new WatersmeetError(printable(message), { cause: error });
  }
}

/**
 * The rows of a Parquet file, folder or glob. So that no digit is lost, decimals are text, times are ISO 8601 text,
 * and an integer beyond 2^53 is a bigint.
 */
export function parquetSource<T = Record<string, unknown>>(
  path: string | URL,
  options: ParquetOptions<T> = {},
): Source<T> {
  checkOptions(options, ["schema"], "parquetSource()");
  const source = fileSource(pathOf(path), (file, _bytes, context) =>
    readParquet<T>(
      file,
      { decimalsAreText: true, reader: (decoded) => new JsonReader(namedFields(context), decoded) },
      context,
    ),
  );
  return validated({ ...source, failsFast: true }, options.schema);
}
