// From types to Parquet's schema. The numbers are those of parquet.thrift.
import { type DataType, type TypedField, type TypeOfKind, widthOf } from "../../data/data-type.js";
import * as layout from "../../kernels/parquet-layout.js";
import { Byte, type ThriftStruct } from "./thrift.js";

export const PHYSICAL = { BOOLEAN: 0, INT32: 1, INT64: 2, FLOAT: 4, DOUBLE: 5, BYTE_ARRAY: 6, FIXED: 7 } as const;
const [REQUIRED, OPTIONAL, REPEATED] = [0, 1, 2];
// prettier-ignore
const CONVERTED = {
  UTF8: 0, MAP: 1, LIST: 3, DECIMAL: 5, DATE: 6, TIME_MILLIS: 7, TIMESTAMP_MILLIS: 9, UINT_8: 11, INT_8: 15, JSON: 19, INTERVAL: 21,
} as const;
// prettier-ignore
const LOGICAL = {
  STRING: 1, MAP: 2, LIST: 3, DECIMAL: 5, DATE: 6, TIME: 7, TIMESTAMP: 8, INTEGER: 10, NULL: 11, JSON: 12, UUID: 14, FLOAT16: 15,
} as const;
const UNITS = ["ms", "us", "ns"];

/** How the values of a type that is not nested are stored. */
export interface StoredType {
  readonly physical: number;
  /** Of a value that waits to be encoded, which for a boolean is an integer. It is 0 where that varies. */
  readonly width: number;
  /** See kernels/parquet-layout.ts. Without one, the statistics have no least and greatest value. */
  readonly order?: number;
  readonly converted?: number;
  readonly logical?: ThriftStruct;
}

export interface StoredLeaf extends StoredType {
  readonly path: readonly string[];
  readonly mostDefinition: number;
  readonly mostRepetition: number;
}

function integer(width: number, order = layout.SIGNED_ORDER): StoredType {
  return width <= 4 ? { physical: PHYSICAL.INT32, width: 4, order } : { physical: PHYSICAL.INT64, width, order };
}

function bytes(width: number, order: number | undefined): StoredType {
  return { physical: width > 0 ? PHYSICAL.FIXED : PHYSICAL.BYTE_ARRAY, width, order };
}

function decimal({ precision, scale }: TypeOfKind<"decimal">): StoredType {
  const width = Math.ceil((precision * Math.log2(10) + 1) / 8);
  const stored = precision <= 18 ? integer(precision <= 9 ? 4 : 8) : bytes(width, layout.SIGNED_BYTES_ORDER);
  return { ...stored, converted: CONVERTED.DECIMAL, logical: { [LOGICAL.DECIMAL]: { 1: scale, 2: precision } } };
}

function time(type: TypeOfKind<"time" | "timestamp">): StoredType {
  const unit = UNITS.indexOf(type.unit);
  const [isUtc, logical, millis] =
    type.kind === "time"
      ? [type.isUtc === true, LOGICAL.TIME, CONVERTED.TIME_MILLIS]
      : [type.zone !== undefined, LOGICAL.TIMESTAMP, CONVERTED.TIMESTAMP_MILLIS];
  // Older readers know only the converted type, and without one would see plain integers.
  const converted = type.unit === "ns" ? undefined : millis + unit;
  return { ...integer(widthOf(type)), converted, logical: { [logical]: { 1: isUtc, 2: { [unit + 1]: {} } } } };
}

function storedTypeOf(type: DataType): StoredType {
  const width = widthOf(type);
  switch (type.kind) {
    case "null":
      return { ...integer(4), logical: { [LOGICAL.NULL]: {} } };
    case "boolean":
      return { ...integer(4), physical: PHYSICAL.BOOLEAN };
    case "int":
      if (type.isSigned && width >= 4) return integer(width);
      return {
        ...integer(width, type.isSigned ? layout.SIGNED_ORDER : layout.UNSIGNED_ORDER),
        converted: (type.isSigned ? CONVERTED.INT_8 : CONVERTED.UINT_8) + Math.log2(width),
        logical: { [LOGICAL.INTEGER]: { 1: new Byte(type.bits), 2: type.isSigned } },
      };
    case "float":
      if (width === 2) return { ...bytes(width, undefined), logical: { [LOGICAL.FLOAT16]: {} } };
      return { physical: width === 4 ? PHYSICAL.FLOAT : PHYSICAL.DOUBLE, width, order: layout.FLOAT_ORDER };
    case "decimal":
      return decimal(type);
    case "date":
      return { ...integer(width), converted: CONVERTED.DATE, logical: { [LOGICAL.DATE]: {} } };
    case "time":
    case "timestamp":
      return time(type);
    case "duration":
      return integer(width);
    case "interval":
      return { ...bytes(width, undefined), converted: CONVERTED.INTERVAL };
    case "uuid":
      return { ...bytes(width, layout.BYTES_ORDER), logical: { [LOGICAL.UUID]: {} } };
    case "string":
      return { ...bytes(0, layout.BYTES_ORDER), converted: CONVERTED.UTF8, logical: { [LOGICAL.STRING]: {} } };
    case "json":
      return { ...bytes(0, layout.BYTES_ORDER), converted: CONVERTED.JSON, logical: { [LOGICAL.JSON]: {} } };
    default:
      return bytes(width, layout.BYTES_ORDER);
  }
}

/** The schema's elements and its leaves, both depth first. Only the key of a map may not be null. */
export function schemaOf(fields: readonly TypedField[]): { elements: ThriftStruct[]; leaves: StoredLeaf[] } {
  const elements: ThriftStruct[] = [{ 4: "schema", 5: fields.length }];
  const leaves: StoredLeaf[] = [];
  const add = (
    { name, type }: TypedField,
    outer: string[],
    definition: number,
    repetition: number,
    isKey = false,
  ): void => {
    const path = [...outer, name];
    const element = { 3: isKey ? REQUIRED : OPTIONAL, 4: name };
    const mostDefinition = definition + (isKey ? 0 : 1);
    if (type.kind === "struct") {
      elements.push({ ...element, 5: type.fields.length });
      for (const field of type.fields) add(field, path, mostDefinition, repetition);
    } else if ("item" in type) {
      const isMap = type.kind === "map";
      const [kind, group] = isMap ? (["MAP", "key_value"] as const) : (["LIST", "list"] as const);
      const members = isMap ? (type.item as TypeOfKind<"struct">).fields : [{ name: "element", type: type.item }];
      elements.push({ ...element, 5: 1, 6: CONVERTED[kind], 10: { [LOGICAL[kind]]: {} } });
      elements.push({ 3: REPEATED, 4: group, 5: members.length });
      for (const [at, member] of members.entries())
        add(member, [...path, group], mostDefinition + 1, repetition + 1, isMap && at === 0);
    } else {
      const stored = storedTypeOf(type);
      const { physical, width, converted, logical } = stored;
      const digits = type.kind === "decimal" && { 7: type.scale, 8: type.precision };
      elements.push({
        ...element,
        1: physical,
        2: physical === PHYSICAL.FIXED ? width : undefined,
        6: converted,
        ...digits,
        10: logical,
      });
      leaves.push({ ...stored, path, mostDefinition, mostRepetition: repetition });
    }
  };
  for (const field of fields) add(field, [], 0, 0);
  return { elements, leaves };
}
