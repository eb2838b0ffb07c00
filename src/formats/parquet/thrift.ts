// Writes Thrift's compact protocol, in which Parquet has its footer and the headers of its pages.
import type { ByteWriter } from "../../util/byte-writer.js";

/** A number is an i32 and a bigint an i64. */
export type ThriftValue =
  boolean | number | bigint | string | Uint8Array | Byte | readonly ThriftValue[] | ThriftStruct;

/** By the ids of its fields. */
export interface ThriftStruct {
  readonly [id: number]: ThriftValue | undefined;
}

export class Byte {
  constructor(readonly value: number) {}
}

const TYPES = { true: 1, false: 2, byte: 3, i32: 5, i64: 6, binary: 8, list: 9, struct: 12 } as const;

function typeOf(value: ThriftValue): keyof typeof TYPES {
  if (typeof value === "boolean") return `${value}`;
  if (typeof value === "number") return "i32";
  if (typeof value === "bigint") return "i64";
  if (typeof value === "string" || value instanceof Uint8Array) return "binary";
  return value instanceof Byte ? "byte" : Array.isArray(value) ? "list" : "struct";
}

const zigzag = (value: number): number => (value < 0 ? -2 * value - 1 : 2 * value);

function writeVarint(value: number, out: ByteWriter): void {
  for (; value >= 128; value = Math.floor(value / 128)) out.byte((value % 128) + 128);
  out.byte(value);
}

function writeValue(value: ThriftValue, out: ByteWriter): void {
  const type = typeOf(value);
  if (type === "i32" || type === "i64") writeVarint(zigzag(Number(value)), out);
  else if (type === "byte") out.byte((value as Byte).value);
  else if (type === "struct") writeStruct(value as ThriftStruct, out);
  else if (type === "binary") {
    const bytes = Buffer.from(value as string);
    writeVarint(bytes.length, out);
    out.raw(bytes);
  } else if (type === "list") {
    const items = value as readonly ThriftValue[];
    out.byte((Math.min(items.length, 15) << 4) | TYPES[typeOf(items[0] ?? {})]);
    if (items.length >= 15) writeVarint(items.length, out);
    for (const item of items) writeValue(item, out);
  }
}

export function writeStruct(struct: ThriftStruct, out: ByteWriter): void {
  let lastId = 0;
  for (const [name, value] of Object.entries(struct) as [string, ThriftValue | undefined][]) {
    if (value === undefined) continue;
    const step = Number(name) - lastId;
    lastId += step;
    out.byte((step <= 15 ? step << 4 : 0) | TYPES[typeOf(value)]);
    if (step > 15) writeValue(lastId, out);
    writeValue(value, out);
  }
  out.byte(0);
}
