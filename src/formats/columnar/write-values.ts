// Writes a value as a type that `widen` has chosen for it. What would not stay exactly the same is refused.
import { types } from "node:util";
import { type DataType, type TypeOfKind, UNIT_DIGITS, widthOf } from "../../data/data-type.js";
import type { ByteWriter } from "../../util/byte-writer.js";
import { NULL } from "./column-data.js";
import { TickReader } from "./fixed-text.js";
import { floatAt, integerAt } from "./numbers.js";
import { ListVector, StructVector, type TypedVector } from "./typed-vectors.js";
import { asData, Unstorable } from "./widen.js";

/** Writes an integer that fits, in two's complement. */
export function writeInteger(value: number | bigint, width: number, out: ByteWriter): void {
  if (typeof value === "number" && width === 8) {
    out.int32(value);
    out.int32(Math.floor(value / 2 ** 32));
  } else for (let rest = BigInt(value), byte = 0; byte < width; byte++, rest >>= 8n) out.byte(Number(rest & 255n));
}

/** How many of the digits that the type stores come after the point. */
function scaleOf(type: DataType): number {
  return type.kind === "decimal" ? type.scale : "unit" in type ? UNIT_DIGITS[type.unit] : 0;
}

/** Writes `unscaled / 10 ** scale` as a number or a time. */
function writeScaled(unscaled: number | bigint, scale: number, type: DataType, out: ByteWriter): void {
  if (type.kind === "float") {
    const double = Number(unscaled);
    if (typeof unscaled === "number" || (Number.isFinite(double) && BigInt(double) === unscaled))
      return out.float64(double);
    throw new Unstorable("has both fractions and an integer that no double holds. Convert them to one type");
  }
  if (type.kind === "int") return writeInteger(unscaled, widthOf(type), out);
  const value = BigInt(unscaled) * 10n ** BigInt(scaleOf(type) - scale);
  const limit = type.kind === "decimal" ? 10n ** BigInt(type.precision) : 2n ** 63n;
  if (value >= limit || value <= -limit) throw new Unstorable(`has a value beyond the range of its ${type.kind} type`);
  writeInteger(value, widthOf(type), out);
}

function writeItem(value: unknown, type: DataType, out: ByteWriter): void {
  const data = asData(value);
  if (data === null || data === undefined) return out.int32(NULL);
  const start = out.openSized();
  writeValue(data, type, out);
  out.closeSized(start);
}

/** Writes a JavaScript value that is not null. */
export function writeValue(value: unknown, type: DataType, out: ByteWriter): void {
  if (typeof value === "string") {
    if (!(value as string & { isWellFormed(): boolean }).isWellFormed())
      throw new Unstorable("has text that is not valid Unicode");
    out.text(value);
  } else if (typeof value === "number" || typeof value === "bigint") writeScaled(value, 0, type, out);
  else if (typeof value === "boolean") out.byte(Number(value));
  else if (types.isUint8Array(value)) out.raw(value);
  else if (types.isDate(value)) {
    if (Number.isNaN(value.getTime())) throw new Unstorable("has an invalid Date");
    writeScaled(value.getTime(), UNIT_DIGITS.ms, type, out);
  } else if (type.kind === "struct") {
    const record = value as Record<string, unknown>;
    for (const { name, type: member } of type.fields)
      writeItem(Object.hasOwn(record, name) ? record[name] : null, member, out);
  } else {
    const { item } = type as TypeOfKind<"list" | "map">;
    if (types.isMap(value)) for (const [key, member] of value) writeItem({ key, value: member }, item, out);
    else for (const each of value as Iterable<unknown>) writeItem(each, item, out);
  }
}

function castItem(source: TypedVector | undefined, row: number, type: DataType, out: ByteWriter): void {
  if (!source?.data.find(row)) return out.int32(NULL);
  const start = out.openSized();
  castValue(source, row, type, out);
  out.closeSized(start);
}

function castInterval(view: DataView, at: number, to: TypeOfKind<"interval">, out: ByteWriter): void {
  out.copy(view, at, at + 8);
  if (to.unit === "ns") return writeInteger(view.getUint32(at + 8, true) * 1e6, 8, out);
  const nanos = view.getBigInt64(at + 8, true);
  const ms = nanos / 1_000_000n;
  if (
    ms * 1_000_000n !== nanos ||
    ms !== BigInt.asUintN(32, ms) ||
    (view.getInt32(at, true) | view.getInt32(at + 4, true)) < 0
  ) {
    throw new Unstorable("has an interval that is negative, too long or too fine for Parquet");
  }
  out.int32(Number(ms));
}

/** Writes a typed value that is not null. */
export function castValue(source: TypedVector, row: number, type: DataType, out: ByteWriter): void {
  const { data, type: own } = source;
  data.find(row);
  const { view, from, to } = data;
  if (source instanceof StructVector) {
    for (const field of (type as TypeOfKind<"struct">).fields) {
      castItem(source.members[source.type.fields.findIndex(({ name }) => name === field.name)], row, field.type, out);
    }
  } else if (source instanceof ListVector) {
    source.mapItems(row, (items, at) => castItem(items, at, (type as TypeOfKind<"list">).item, out));
  } else if (own.kind === type.kind && scaleOf(own) === scaleOf(type) && (widthOf(type) || to - from) === to - from) {
    out.copy(view, from, to);
  } else if (type.kind === "interval") castInterval(view, from, type, out);
  else if (own.kind === "float") out.float64(floatAt(view, from, own.bits));
  else if (own.kind === "timestamp" && own.isInt96) {
    const ticks = new TickReader(own);
    ticks.read(view, from);
    writeScaled(BigInt(ticks.ms) * 1_000_000n + BigInt(ticks.nanos), UNIT_DIGITS.ns, type, out);
  } else writeScaled(integerAt(view, from, to - from, own.kind !== "int" || own.isSigned), scaleOf(own), type, out);
}
