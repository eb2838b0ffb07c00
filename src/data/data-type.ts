/** The digits of a second's fraction that each unit holds. */
export const UNIT_DIGITS = { s: 0, ms: 3, us: 6, ns: 9 } as const;
export type TickUnit = keyof typeof UNIT_DIGITS;

export interface TypedField {
  readonly name: string;
  readonly type: DataType;
}

/**
 * The type that an input declares for a column, in Arrow's terms. Every value may be null. It is plain data, so it can
 * go to other threads and into checkpoints.
 */
export type DataType = Readonly<
  | { kind: "null" | "boolean" | "uuid" | "json" }
  | { kind: "date" }
  | { kind: "int"; bits: number; isSigned: boolean }
  | { kind: "float"; bits: number }
  | { kind: "decimal"; precision: number; scale: number }
  // Without a zone it is the reading of a local clock. INT96 is Parquet's older form, which has a wider range.
  | { kind: "timestamp"; unit: TickUnit; zone?: string; isInt96?: boolean }
  | { kind: "time"; unit: TickUnit; isUtc?: boolean }
  | { kind: "duration"; unit: TickUnit }
  // Months, days, and then milliseconds in Parquet or nanoseconds in Arrow.
  | { kind: "interval"; unit: "ms" | "ns" }
  | { kind: "string"; isDictionary?: boolean }
  // `mayBeText` is set where the file's writer does not mark its strings.
  | { kind: "binary"; length?: number; mayBeText?: boolean }
  // The item of a map is a struct of a key and a value.
  | { kind: "list" | "map"; item: DataType }
  | { kind: "struct"; fields: readonly TypedField[] }
>;

export type TypeOfKind<Kind extends DataType["kind"]> = DataType & { readonly kind: Kind };

export const NULL_TYPE: DataType = { kind: "null" };
export const STRING_TYPE: DataType = { kind: "string" };
export const INSTANT_TYPE: DataType = { kind: "timestamp", unit: "ms", zone: "UTC" };

export function mapType(key: DataType, value: DataType): DataType {
  const fields = [
    { name: "key", type: key },
    { name: "value", type: value },
  ];
  return { kind: "map", item: { kind: "struct", fields } };
}

/** The type of the field of that very name, or else of the one that a path such as `user.id` reaches through structs. */
export function typeAtPath(fields: readonly { name: string; type?: DataType }[], path: string): DataType | undefined {
  const exact = fields.find(({ name }) => name === path);
  if (exact) return exact.type;
  const outer = fields.find(({ name }) => path.startsWith(`${name}.`));
  return outer?.type?.kind === "struct" ? typeAtPath(outer.type.fields, path.slice(outer.name.length + 1)) : undefined;
}

/** The bytes of each value, or 0 where that varies. Numbers are little-endian, as in Arrow. */
export function widthOf(type: DataType): number {
  switch (type.kind) {
    case "boolean":
      return 1;
    case "int":
    case "float":
      return type.bits / 8;
    case "decimal":
      return type.precision > 38 ? 32 : 16;
    case "date":
      return 4;
    case "time":
      return UNIT_DIGITS[type.unit] > 3 ? 8 : 4;
    case "timestamp":
      return type.isInt96 ? 12 : 8;
    case "duration":
      return 8;
    case "interval":
      return type.unit === "ms" ? 12 : 16;
    case "uuid":
      return 16;
    case "binary":
      return type.length ?? 0;
    default:
      return 0;
  }
}
