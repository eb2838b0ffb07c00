// The writing library stores UUIDs and intervals as plain bytes and JSON as plain text. So that other tools see their
// types, these are added to the schema in the footer, which is in Thrift's compact protocol.
import { deserializeTCompactProtocol, readVarInt } from "hyparquet/src/thrift.js";
import type { DataType, TypedField } from "../../data/data-type.js";
import { viewOf } from "../../util/byte-writer.js";

/** The footer's length and the closing "PAR1". */
const TRAILER_BYTES = 8;
/** The footer's version, and the header of the field that lists the schema's elements. */
const BYTES_BEFORE_SCHEMA = 3;

/** How a leaf's SchemaElement ends after its name, as written and as wanted. */
const ENDINGS: Partial<Record<DataType["kind"], readonly [written: string, wanted: string]>> = {
  uuid: ["00", "6cec000000"],
  json: ["25004c1c000000", "25264ccc000000"],
  interval: ["00", "252a00"],
};

function leavesOf(type: DataType): DataType[] {
  if (type.kind === "struct") return type.fields.flatMap((field) => leavesOf(field.type));
  return "item" in type ? leavesOf(type.item) : [type];
}

/** `tail` is an end of the file that holds all its footer. */
export function withAnnotations(tail: Buffer, fields: readonly TypedField[]): Buffer[] {
  const leaves = leavesOf({ kind: "struct", fields });
  const trailer = tail.subarray(-TRAILER_BYTES);
  const footerAt = tail.length - TRAILER_BYTES - trailer.readUInt32LE();
  const reader = { view: viewOf(tail), offset: footerAt + BYTES_BEFORE_SCHEMA };
  const shortCount = tail[reader.offset++] >> 4;
  const count = shortCount < 15 ? shortCount : readVarInt(reader);
  const pieces: Buffer[] = [];
  let copied = 0;
  for (let element = 0; element < count; element++) {
    const isLeaf = deserializeTCompactProtocol(reader).field_1 !== undefined;
    const ending = isLeaf && ENDINGS[leaves.shift()!.kind];
    if (!ending) continue;
    const [written, wanted] = ending.map((hex) => Buffer.from(hex, "hex"));
    pieces.push(tail.subarray(copied, reader.offset - written.length), wanted);
    copied = reader.offset;
    trailer.writeUInt32LE(trailer.readUInt32LE() + wanted.length - written.length);
  }
  return [...pieces, tail.subarray(copied)];
}
