// Which type holds the values of a column that has met several.
import { isDeepStrictEqual, types } from "node:util";
import {
  type DataType,
  INSTANT_TYPE,
  mapType,
  NULL_TYPE,
  STRING_TYPE,
  type TypeOfKind,
  UNIT_DIGITS,
} from "../../data/data-type.js";

const BOOLEAN: DataType = { kind: "boolean" };
const INT64: DataType = { kind: "int", bits: 64, isSigned: true };
const DOUBLE: DataType = { kind: "float", bits: 64 };
const HUGE_INTEGER: DataType = { kind: "decimal", precision: 38, scale: 0 };
const BINARY: DataType = { kind: "binary" };

/** A value that its column cannot hold. The message follows the column's name, and holds nothing of the value. */
export class Unstorable extends Error {}

/** Turns what is not data into what it would be in JSON. */
export function asData(value: unknown): unknown {
  if (typeof value !== "object" || value === null || types.isDate(value) || types.isUint8Array(value)) return value;
  return "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value;
}

function typeOfAll(values: Iterable<unknown>): DataType {
  let type = NULL_TYPE;
  for (const value of values) type = widen(type, typeOfValue(asData(value)));
  return type;
}

export function typeOfValue(value: unknown): DataType {
  if (value === null || value === undefined) return NULL_TYPE;
  if (typeof value === "string") return STRING_TYPE;
  if (typeof value === "number") return Number.isSafeInteger(value) ? INT64 : DOUBLE;
  if (typeof value === "boolean") return BOOLEAN;
  if (typeof value === "bigint") return BigInt.asIntN(64, value) === value ? INT64 : HUGE_INTEGER;
  if (typeof value !== "object") throw new Unstorable(`has a ${typeof value}, which is no data`);
  if (types.isPromise(value)) throw new Unstorable("has a promise. Await it in mapAsync()");
  if (types.isDate(value)) return INSTANT_TYPE;
  if (types.isUint8Array(value)) return BINARY;
  if (types.isMap(value)) {
    if (value.has(null) || value.has(undefined)) throw new Unstorable("has a Map with a null key");
    return mapType(typeOfAll(value.keys()), typeOfAll(value.values()));
  }
  if (Symbol.iterator in value) return { kind: "list", item: typeOfAll(value as Iterable<unknown>) };
  const fields = Object.entries(value).map(([name, member]) => ({ name, type: typeOfValue(asData(member)) }));
  return { kind: "struct", fields };
}

function widenNumbers(a: DataType, b: DataType): DataType | undefined {
  const both = [a, b];
  if (a.kind === "int" && b.kind === "int") {
    const isSigned = a.isSigned || b.isSigned;
    const bits = Math.max(...[a, b].map((type) => (type.isSigned === isSigned ? type.bits : type.bits * 2)));
    return bits > 64 ? HUGE_INTEGER : { kind: "int", bits, isSigned };
  }
  const isWhole = (type: DataType): boolean => type.kind === "int" || (type.kind === "decimal" && type.scale === 0);
  if (both.some(({ kind }) => kind === "float")) {
    return both.every((type) => type.kind === "float" || isWhole(type)) ? DOUBLE : undefined;
  }
  if (!both.every(({ kind }) => kind === "int" || kind === "decimal")) return undefined;
  const decimals = both.filter((type) => type.kind === "decimal");
  const precision = Math.max(38, ...decimals.map((type) => type.precision));
  return { kind: "decimal", precision, scale: Math.max(0, ...decimals.map((type) => type.scale)) };
}

function widenStructs(a: TypeOfKind<"struct">, b: TypeOfKind<"struct">): DataType {
  const fields = new Map(a.fields.map(({ name, type }) => [name, type]));
  for (const { name, type } of b.fields) fields.set(name, widen(fields.get(name) ?? NULL_TYPE, type));
  return { kind: "struct", fields: Array.from(fields, ([name, type]) => ({ name, type })) };
}

function wider(a: DataType, b: DataType): DataType | undefined {
  if (a.kind !== b.kind) return widenNumbers(a, b);
  if (a.kind === "struct") return widenStructs(a, b as typeof a);
  if ("item" in a) return { ...a, item: widen(a.item, (b as typeof a).item) };
  if (a.kind === "string" || a.kind === "binary") return { kind: a.kind };
  if (!("unit" in a && "unit" in b)) return widenNumbers(a, b);
  const isLocal = (type: object): boolean => !("zone" in type || "isUtc" in type);
  if (isLocal(a) !== isLocal(b)) throw new Unstorable("has times with a zone and times without one");
  return UNIT_DIGITS[b.unit] > UNIT_DIGITS[a.unit] ? ({ ...a, unit: b.unit } as DataType) : a;
}

/** The narrowest type for the values of both. It is `a` itself if that will do. */
export function widen(a: DataType, b: DataType): DataType {
  if (a === b || b.kind === "null") return a;
  if (a.kind === "null") return b;
  const type = isDeepStrictEqual(a, b) ? a : wider(a, b);
  if (!type) throw new Unstorable(`has both ${a.kind} and ${b.kind} values. Convert them to one type, or leave it out`);
  return isDeepStrictEqual(type, a) ? a : type;
}
