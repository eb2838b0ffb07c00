import { type Cells, Chunk, type RowFormat } from "../../data/chunk.js";
import { type DataType, NULL_TYPE, type TypedField } from "../../data/data-type.js";
import type { Schema } from "../../data/schema.js";
import type { Vector } from "../../data/vector.js";
import { type ByteWriter, Snippet } from "../../util/byte-writer.js";
import { printable, WatersmeetError } from "../../util/errors.js";
import { isPathInto } from "../../util/plain-data.js";
import { ColumnData, NULL } from "./column-data.js";
import { recordOfMembers, type TypedVector, typedVector, vectorAtPath } from "./typed-vectors.js";

const [OPEN_BRACE, CLOSE_BRACE] = Buffer.from("{}");
const NESTED_KINDS: readonly DataType["kind"][] = ["struct", "map", "json", "interval"];

export interface TypedSpec {
  readonly kind: "typed";
  /** The columns that were read. */
  readonly fields: readonly TypedField[];
  /** The names of the input's other columns. */
  readonly unread: readonly string[];
}

function holdsDecimals(type: DataType): boolean {
  if (type.kind === "struct") return type.fields.some((field) => holdsDecimals(field.type));
  return type.kind === "list" || type.kind === "map" ? holdsDecimals(type.item) : type.kind === "decimal";
}

/** A stored row is a struct of the columns that were read. */
export class TypedFormat implements RowFormat {
  readonly schema: Schema;
  readonly isFlat: boolean;
  readonly differsFromRecords: boolean;
  readonly memberStarts: readonly Snippet[];
  /** The same for all formats with these columns, as the files of a folder have. */
  readonly key: string;

  constructor(readonly spec: TypedSpec) {
    const read = spec.fields.map(({ name, type }) => ({ name, type, isNested: NESTED_KINDS.includes(type.kind) }));
    this.schema = { columns: [...read, ...spec.unread.map((name) => ({ name }))], isOpen: false };
    this.key = JSON.stringify(spec);
    this.isFlat = !read.some(({ isNested }) => isNested);
    this.differsFromRecords = read.some(({ type }) => holdsDecimals(type));
    this.memberStarts = read.map(({ name }, at) => new Snippet(`${at > 0 ? "," : ""}${JSON.stringify(name)}:`));
  }

  load(bytes: Buffer, starts: Int32Array): TypedChunk {
    // A row has no length before it, and `members` needs none, so any width will do.
    const columns = new ColumnData(starts.length, bytes, 1, starts).members(this.spec.fields.length);
    return new TypedChunk(this, starts.length, columns, bytes.length + columns.length * starts.byteLength);
  }
}

function notRead(name: string): never {
  throw new WatersmeetError(
    `The column "${printable(name)}" was not read for the rows in the checkpoint, as the job did not use it then. ` +
      "Resume with the earlier columns, or remove the checkpoint folder to start afresh.",
  );
}

/** Rows of Parquet or Arrow, as columns with their types. */
export class TypedChunk extends Chunk {
  /** Its place in the list of the TypedSide that last had it. */
  placeInSide = 0;
  private made: TypedVector[] | undefined;

  constructor(
    override readonly format: TypedFormat,
    readonly size: number,
    readonly columns: readonly ColumnData[],
    readonly pinnedBytes = columns.reduce((total, column) => total + column.byteLength, 0),
  ) {
    super();
  }

  override get schema(): Schema {
    return this.format.schema;
  }

  private get members(): readonly TypedVector[] {
    const { fields } = this.format.spec;
    return (this.made ??= this.columns.map((data, at) => typedVector(fields[at].type, data)));
  }

  record(row: number): unknown {
    const { fields, unread } = this.format.spec;
    const record = recordOfMembers(fields, this.members, row);
    for (const name of unread) Object.defineProperty(record, name, { get: () => notRead(name) });
    return record;
  }

  /** For a dead letter, which makes do with the columns that were read. */
  override json(row: number): string {
    const { members } = this;
    const { fields } = this.format.spec;
    return `{${fields.map(({ name }, at) => `${JSON.stringify(name)}:${members[at].json(row)}`).join(",")}}`;
  }

  override writeJson(row: number, out: ByteWriter): void {
    const { members, format } = this;
    this.checkIsWhole();
    out.byte(OPEN_BRACE);
    for (let at = 0; at < members.length; at++) {
      out.snippet(format.memberStarts[at]);
      members[at].writeJson(row, out);
    }
    out.byte(CLOSE_BRACE);
  }

  override cells(row: number): Cells {
    this.checkIsWhole();
    return super.cells(row);
  }

  byteLength(): number {
    return Math.ceil(this.pinnedBytes / this.size);
  }

  override store(row: number, out: ByteWriter): void {
    for (const column of this.columns) column.writeItem(row, out);
  }

  override touch(row: number): number {
    let sum = 0;
    for (const { bytes, starts, width } of this.columns) sum += bytes[starts ? Math.max(starts[row], 0) : row * width];
    return sum;
  }

  protected override newVector(name: string): Vector {
    const { fields, unread } = this.format.spec;
    const vector = vectorAtPath(fields, this.members, name);
    if (vector) return vector;
    const column = unread.find((each) => isPathInto(name, each));
    if (column !== undefined) notRead(column);
    return typedVector(NULL_TYPE, new ColumnData(this.size, Buffer.alloc(0), 0, new Int32Array(this.size).fill(NULL)));
  }

  private checkIsWhole(): void {
    const { unread } = this.format.spec;
    if (unread.length > 0) notRead(unread[0]);
  }
}
