// What the values of each type are to a job: in a record, as JSON, as a key and as a time.
import { isUtf8 } from "node:buffer";
import { type DataType, type TypedField, type TypeOfKind, widthOf } from "../../data/data-type.js";
import { Vector } from "../../data/vector.js";
import type { TimeReader } from "../../time/parse-time.js";
import { viewOf } from "../../util/byte-writer.js";
import { BadInput } from "../../util/errors.js";
import { compactJson, parseJsonExactly, valueTextAt } from "../../util/json.js";
import { setField } from "../../util/plain-data.js";
import type { ColumnData } from "./column-data.js";
import { TEXT_BYTES, type TextWriter, textWriterOf, TickReader } from "./fixed-text.js";
import { integerAt, shortFloatAt } from "./numbers.js";

export abstract class TypedVector<Type extends DataType = DataType> extends Vector {
  constructor(
    readonly type: Type,
    readonly data: ColumnData,
  ) {
    super();
  }

  value(row: number): unknown {
    return this.data.find(row) ? this.valueFound(row) : null;
  }

  override isNull(row: number): boolean {
    return !this.data.find(row);
  }

  /** The field at a path inside these values. Undefined if the type can have no such field. */
  inner(_path: string): Vector | undefined {
    return undefined;
  }

  /** The value that `data.find` has just found. */
  protected abstract valueFound(row: number): unknown;
}

class BooleanVector extends TypedVector {
  protected valueFound(): boolean {
    return this.data.bytes[this.data.from] !== 0;
  }
}

class StringVector extends TypedVector {
  override span(row: number): boolean {
    const { data } = this;
    if (!data.find(row)) return false;
    this.bytes = data.bytes;
    this.view = data.view;
    this.from = data.from;
    this.to = data.to;
    return true;
  }

  protected valueFound(): string {
    return this.data.bytes.toString("utf8", this.data.from, this.data.to);
  }
}

class BinaryVector extends TypedVector<TypeOfKind<"binary">> {
  protected valueFound(): string {
    const bytes = this.data.found();
    return bytes.toString(this.type.mayBeText && isUtf8(bytes) ? "utf8" : "base64");
  }
}

class IntervalVector extends TypedVector {
  protected valueFound(): unknown {
    const { view, from, to } = this.data;
    const [months, days] = [view.getInt32(from, true), view.getInt32(from + 4, true)];
    const milliseconds = to - from === 12 ? view.getUint32(from + 8, true) : Number(integerAt(view, from + 8, 8)) / 1e6;
    return { months, days, milliseconds };
  }

  override inner(path: string): Vector {
    return new JsonPathVector(this, path);
  }
}

const textWriters = new WeakMap<DataType, TextWriter>();

/** Values of fixed width whose record has their text: decimals, times of day and UUIDs. */
class FixedVector<Type extends DataType = DataType> extends TypedVector<Type> {
  private writeText: TextWriter | undefined;

  override span(row: number): boolean {
    const { data } = this;
    if (!data.find(row)) return false;
    this.to = (this.writeText ?? this.prepare())(data.view, data.from, this.view);
    return true;
  }

  override json(row: number): string {
    if (!this.span(row)) return super.json(row)!;
    const text = this.bytes.toString("latin1", 0, this.to);
    return this.isNumber ? text : `"${text}"`;
  }

  protected valueFound(row: number): unknown {
    this.span(row);
    return this.bytes.toString("latin1", 0, this.to);
  }

  private prepare(): TextWriter {
    const { type } = this;
    this.bytes = Buffer.allocUnsafe(TEXT_BYTES);
    this.view = viewOf(this.bytes);
    this.isNumber = ["int", "float", "decimal", "duration"].includes(type.kind);
    if (!textWriters.has(type)) textWriters.set(type, textWriterOf(type));
    return (this.writeText = textWriters.get(type)!);
  }
}

class DecimalVector extends FixedVector<TypeOfKind<"decimal">> {
  /** Beyond these, a power of ten has no exact double. */
  private readonly divisor = this.type.scale >= 0 && this.type.scale <= 22 ? Number(`1e${this.type.scale}`) : NaN;

  override number(row: number): number {
    const { type, data } = this;
    const digits = data.find(row) ? Number(integerAt(data.view, data.from, widthOf(type))) : NaN;
    // A double tells all decimals of 15 digits apart.
    return Math.abs(digits) < 1e15 ? digits / this.divisor : NaN;
  }
}

class IntegerVector extends FixedVector {
  override number(row: number): number {
    const value = this.value(row);
    return typeof value === "number" ? value : NaN;
  }

  protected override valueFound(): number | bigint {
    const { type, data } = this;
    return integerAt(data.view, data.from, data.to - data.from, type.kind !== "int" || type.isSigned);
  }
}

class FloatVector extends FixedVector<TypeOfKind<"float">> {
  override number(row: number): number {
    return this.data.find(row) ? this.valueFound() : NaN;
  }

  /** JSON has no number for NaN and the infinities. */
  override span(row: number): boolean {
    return super.span(row) && this.bytes[this.to - 1] <= "9".charCodeAt(0);
  }

  protected override valueFound(): number {
    return shortFloatAt(this.data.view, this.data.from, this.type.bits);
  }
}

class TimestampVector extends FixedVector<TypeOfKind<"timestamp" | "date">> {
  override holdsTimes = true;
  private readonly ticks = new TickReader(this.type);
  private readonly offsetMs = this.type.kind === "timestamp" && this.type.zone !== undefined ? 0 : undefined;

  override time(row: number, reader: TimeReader): number {
    const { data, ticks, times } = this;
    const known = times ? reader.readColumn(times, row) : NaN;
    if (!Number.isNaN(known)) return known;
    if (!data.find(row)) return reader.read(null);
    if (!ticks.read(data.view, data.from)) throw new BadInput("The time is out of range.");
    const ms = reader.instantOf(ticks.ms, this.offsetMs);
    reader.nanos = ticks.nanos;
    return ms;
  }
}

class JsonVector extends TypedVector {
  /** Text that is no JSON, despite its column's type, is a string. */
  override json(row: number): string {
    if (!this.data.find(row)) return "null";
    const text = this.data.found().toString();
    try {
      JSON.parse(text);
      return compactJson(text);
    } catch {
      return JSON.stringify(text);
    }
  }

  override declaredJson(row: number): string | null {
    return this.data.find(row) ? this.json(row) : null;
  }

  override inner(path: string): Vector {
    return new JsonPathVector(this, path);
  }

  protected valueFound(row: number): unknown {
    return parseJsonExactly(this.json(row));
  }
}

/** A field of values whose type does not list their fields. */
class JsonPathVector extends Vector {
  constructor(
    private readonly parent: Vector,
    private readonly path: string,
  ) {
    super();
    if (parent.declaredJson) this.declaredJson = (row) => this.json(row) ?? null;
  }

  value(row: number): unknown {
    const json = this.json(row);
    return json === undefined ? undefined : parseJsonExactly(json);
  }

  override json(row: number): string | undefined {
    return valueTextAt(this.parent.json(row)!, this.path);
  }
}

export class ListVector extends TypedVector<TypeOfKind<"list" | "map">> {
  private made: { items: TypedVector; offsets: Int32Array } | undefined;

  /** The items of all the rows, and where among those each row's begin. */
  get children(): { items: TypedVector; offsets: Int32Array } {
    if (this.made) return this.made;
    const { items, offsets } = this.data.items();
    return (this.made = { items: typedVector(this.type.item, items), offsets });
  }

  mapItems<T>(row: number, make: (items: TypedVector, at: number) => T): T[] {
    const { items, offsets } = this.children;
    return Array.from({ length: offsets[row + 1] - offsets[row] }, (_, item) => make(items, offsets[row] + item));
  }

  override json(row: number): string {
    return this.data.find(row) ? `[${this.mapItems(row, (items, at) => items.json(at)).join(",")}]` : "null";
  }

  protected valueFound(row: number): unknown {
    return this.mapItems(row, (items, at) => items.value(at));
  }
}

class MapVector extends ListVector {
  override json(row: number): string {
    if (!this.data.find(row)) return "null";
    const members = this.entries(row, (values, at) => values.json(at));
    return `{${members.map(([key, json]) => `${JSON.stringify(key)}:${json}`).join(",")}}`;
  }

  override inner(path: string): Vector {
    return new JsonPathVector(this, path);
  }

  protected override valueFound(row: number): unknown {
    return Object.fromEntries(this.entries(row, (values, at) => values.value(at)));
  }

  private entries<T>(row: number, valueOf: (values: Vector, at: number) => T): [string, T][] {
    const [keys, values] = (this.children.items as StructVector).members;
    return this.mapItems(row, (_, at) => [String(keys.text(at)), valueOf(values, at)]);
  }
}

export class StructVector extends TypedVector<TypeOfKind<"struct">> {
  private made: TypedVector[] | undefined;

  get members(): readonly TypedVector[] {
    const { fields } = this.type;
    return (this.made ??= this.data.members(fields.length).map((data, at) => typedVector(fields[at].type, data)));
  }

  override json(row: number): string {
    if (!this.data.find(row)) return "null";
    const { members } = this;
    return `{${this.type.fields.map(({ name }, at) => `${JSON.stringify(name)}:${members[at].json(row)}`).join(",")}}`;
  }

  override inner(path: string): Vector | undefined {
    return vectorAtPath(this.type.fields, this.members, path);
  }

  protected valueFound(row: number): unknown {
    return recordOfMembers(this.type.fields, this.members, row);
  }
}

export function recordOfMembers(fields: readonly TypedField[], members: readonly Vector[], row: number): object {
  const record = {};
  for (let at = 0; at < fields.length; at++) setField(record, fields[at].name, members[at].value(row));
  return record;
}

/** The member of that very name, or else the one that a path such as `user.id` reaches. */
export function vectorAtPath(
  fields: readonly TypedField[],
  members: readonly TypedVector[],
  path: string,
): Vector | undefined {
  const exact = fields.findIndex(({ name }) => name === path);
  if (exact >= 0) return members[exact];
  return fields
    .map(({ name }, at) => (path.startsWith(`${name}.`) ? members[at].inner(path.slice(name.length + 1)) : undefined))
    .find((vector) => vector !== undefined);
}

export function typedVector(type: DataType, data: ColumnData): TypedVector {
  switch (type.kind) {
    case "null":
    case "boolean":
      return new BooleanVector(type, data);
    case "int":
    case "duration":
      return new IntegerVector(type, data);
    case "float":
      return new FloatVector(type, data);
    case "timestamp":
    case "date":
      return new TimestampVector(type, data);
    case "decimal":
      return new DecimalVector(type, data);
    case "time":
    case "uuid":
      return new FixedVector(type, data);
    case "interval":
      return new IntervalVector(type, data);
    case "string":
      return new StringVector(type, data);
    case "json":
      return new JsonVector(type, data);
    case "binary":
      return new BinaryVector(type, data);
    case "list":
      return new ListVector(type, data);
    case "map":
      return new MapVector(type, data);
    case "struct":
      return new StructVector(type, data);
  }
}
