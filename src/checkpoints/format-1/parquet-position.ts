// Format 1 read Parquet as JSON Lines, and stored the length and checksum of the text that was behind it. Writing that
// text again finds the row, and proves that the file is the same. Only a source knows which file a position is of, so
// the source calls this.
import { crc32 } from "node:zlib";
import type { Chunk } from "../../data/chunk.js";
import type { TypedField } from "../../data/data-type.js";
import { fieldNamed } from "../../data/schema.js";
import { toJson } from "../../util/json.js";

interface TextPosition {
  readonly bytes: number;
  readonly checksum: number;
  readonly ended: boolean;
}

type Chunks = AsyncIterable<{ readonly chunk: Chunk }>;
type JsonOf = (chunk: Chunk, row: number) => string;

export function isTextPosition(position: unknown): position is TextPosition {
  return typeof position === "object" && position !== null && "checksum" in position;
}

/** The library's text had decimals in quotes, and the command's did not. */
function withQuotedDecimals(fields: readonly TypedField[]): JsonOf {
  const members = fields.map(({ name, type }): JsonOf => {
    const [start, field] = [`${JSON.stringify(name)}:`, fieldNamed(name)];
    if (!JSON.stringify(type).includes('"kind":"decimal"'))
      return (chunk, row) => start + chunk.vector(field).json(row);
    return (chunk, row) => start + toJson(chunk.vector(field).value(row));
  });
  return (chunk, row) => `{${members.map((member) => member(chunk, row)).join(",")}}`;
}

async function countRows(position: TextPosition, chunks: Chunks, jsonOf: JsonOf): Promise<number | undefined> {
  let [rows, bytes, checksum] = [0, 0, 0];
  const found = (): number | undefined =>
    bytes === position.bytes && checksum === position.checksum ? rows : undefined;
  for await (const { chunk } of chunks) {
    for (let row = 0; row < chunk.size; row++, rows++) {
      if (bytes >= position.bytes) return position.ended ? undefined : found();
      const line = Buffer.from(`${jsonOf(chunk, row)}\n`);
      bytes += line.length;
      checksum = crc32(line, checksum);
    }
  }
  return found();
}

/** How many rows lie before the position. Undefined if the file has changed. `readAs` reads it with the given types. */
export async function rowsBefore(
  position: TextPosition,
  fields: readonly TypedField[],
  readAs: (fields: readonly TypedField[]) => Chunks,
): Promise<number | undefined> {
  // Binary was always Base64.
  const asThen = JSON.parse(JSON.stringify(fields, (name, value) => (name === "mayBeText" ? undefined : value)));
  return (
    (await countRows(position, readAs(asThen), (chunk, row) => chunk.json(row))) ??
    (await countRows(position, readAs(asThen), withQuotedDecimals(fields)))
  );
}
