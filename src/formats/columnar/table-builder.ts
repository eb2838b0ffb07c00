import { types } from "node:util";
import { type Chunk, NO_ROW, type Rows } from "../../data/chunk.js";
import { type DataType, INSTANT_TYPE } from "../../data/data-type.js";
import { ProjectedChunk, type ProjectedFormat, sidesOf } from "../../data/projected-chunk.js";
import { ALL_FIELDS, projectedSchema, sideIndexOf, WHOLE_ROW } from "../../data/projection.js";
import { type Field, fieldNamed, type Schema } from "../../data/schema.js";
import type { TimeWindow } from "../../time/window-grid.js";
import { ByteWriter } from "../../util/byte-writer.js";
import { printable, WatersmeetError } from "../../util/errors.js";
import { firstIndexWhere } from "../../util/growable.js";
import { ColumnData } from "./column-data.js";
import { BATCH_ROWS, OutputColumn } from "./output-column.js";
import type { TableBatch, TableFormat } from "./table.js";
import { TypedChunk } from "./typed-chunk.js";
import { TypedSide } from "./typed-side.js";
import { writeInteger } from "./write-values.js";

const BATCH_BYTES = 2 ** 21;

type RowWriter = (chunk: Chunk, row: number) => void;

/** A column's values for all the rows that are being added. */
interface Copy {
  readonly column: OutputColumn;
  readonly gather: () => ColumnData;
}

/** For consecutive rows of one projected chunk. */
function edgesOf({ values, rows, chunk }: Rows, edge: keyof TimeWindow): ColumnData {
  const out = new ByteWriter(8 * values.length);
  for (let at = 0; at < values.length; at++) writeInteger((chunk as ProjectedChunk).windows[rows[at]][edge], 8, out);
  return new ColumnData(values.length, out.take(), 8);
}

/** Gathers records of any kind into batches of typed columns. Where a batch ends depends on its rows alone. */
export class TableBuilder {
  size = 0;
  private bytes = 0;
  private readonly columns: OutputColumn[] = [];
  private readonly named = new Map<string, OutputColumn>();
  private readonly addRow = this.rowWriter("", undefined);

  constructor(private readonly format: TableFormat) {}

  /** Adds columns that no row may bring. */
  declare({ columns }: Pick<Schema, "columns">, rank = 0): void {
    for (const { name, type } of columns) {
      const column = this.column(name, rank);
      if (type) column.admit(type);
    }
  }

  /** Gives each batch as it fills up. */
  *add(records: Rows): Generator<TableBatch> {
    const { values, rows } = records;
    const copies = this.copiesOf(records);
    for (let at = 0; at < values.length;) {
      if (copies) at = this.addCopies(copies, at, values.length);
      else this.addOne(values[at], rows[at++]);
      if (this.size === BATCH_ROWS || this.bytes >= BATCH_BYTES) yield this.take();
    }
  }

  take(): TableBatch {
    // A file must have a column.
    if (this.columns.length === 0) this.column("value", 0);
    const columns = this.columns.toSorted((a, b) => a.rank - b.rank);
    this.size = this.bytes = 0;
    return {
      fields: columns.map(({ name, type }) => ({ name, type })),
      columns: columns.map((column) => column.take()),
    };
  }

  /** Undefined unless all the values are typed, and go as they are to columns of their own that exist already. */
  private copiesOf(records: Rows): Copy[] | undefined {
    const { values, chunk = values[0] } = records;
    const isTyped =
      chunk instanceof ProjectedChunk ? chunk === records.chunk : values.every((each) => each instanceof TypedChunk);
    if (!isTyped) return undefined;
    const sides = sidesOf(records).map((side) => ({ side, typed: TypedSide.of(side) }));
    const items = chunk instanceof ProjectedChunk ? chunk.projection.items : WHOLE_ROW.items;
    const copies: Copy[] = [];
    const add = (name: string, type: DataType, gather: () => ColumnData): boolean => {
      const column = this.named.get(name);
      if (!column?.holdsAsItIs(type) || copies.some((copy) => copy.column === column)) return false;
      return copies.push({ column, gather }) > 0;
    };
    const fits = items.every(({ side, field, name }, at) => {
      if (side === "window") return add(name, INSTANT_TYPE, () => edgesOf(records, field as keyof TimeWindow));
      const { typed, side: rows } = sides[sideIndexOf(items[at])];
      if (!typed) return rows.chunks.every((each) => each === null) && (field === ALL_FIELDS || this.named.has(name));
      const addColumn = (as: string, place: number): boolean =>
        place >= 0 && add(as, typed.fields[place].type, () => typed.gather(place));
      if (field !== ALL_FIELDS) return addColumn(name, typed.columnOf(field));
      return typed.chunks[0].schema.columns.every((column) =>
        addColumn(name + column.name, typed.columnOf(column.name)),
      );
    });
    // With nothing to copy, the columns of a missing side may not have been declared yet.
    return fits && copies.length > 0 ? copies : undefined;
  }

  /** Adds rows until the batch is full, just as `addOne` would. Returns where it stopped. */
  private addCopies(copies: readonly Copy[], from: number, end: number): number {
    const most = Math.min(end, from + BATCH_ROWS - this.size) - from;
    const start = this.size;
    for (const { column, gather } of copies) column.builder.addAll(gather().slice(from, from + most));
    this.endRows(most);
    if (this.bytes < BATCH_BYTES) return from + most;
    const bytesOf = (rows: number): number =>
      this.columns.reduce((total, { builder }) => total + builder.bytesBefore(rows), 0);
    const sizes = Array.from({ length: most }, (_, added) => start + added + 1);
    this.size = sizes[firstIndexWhere(sizes, (rows) => bytesOf(rows) >= BATCH_BYTES)];
    for (const { builder } of this.columns) builder.truncate(this.size);
    return from + this.size - start;
  }

  private addOne(value: unknown, row: number): void {
    if (row === NO_ROW) this.addRecord(value, "", 0);
    else this.addRow(value as Chunk, row);
    this.endRows(1);
  }

  private endRows(count: number): void {
    this.size += count;
    this.bytes = 0;
    for (const { builder, name } of this.columns) {
      while (builder.size < this.size) builder.addNull();
      if (builder.size > this.size)
        throw new WatersmeetError(`Two columns are named "${printable(name)}". Rename one.`);
      this.bytes += builder.out.length;
    }
  }

  private column(name: string, rank: number): OutputColumn {
    let column = this.named.get(name);
    if (column) return column;
    this.named.set(name, (column = new OutputColumn(name, rank, this.format)));
    this.columns.push(column);
    while (column.builder.size < this.size) column.builder.addNull();
    return column;
  }

  private addRecord(record: unknown, prefix: string, rank: number): void {
    const hasFields =
      typeof record === "object" && record !== null && !(Symbol.iterator in record) && !types.isDate(record);
    const entries = Object.entries(hasFields ? record : { value: record });
    for (const [name, value] of entries) this.column(prefix + name, rank).addValue(value);
  }

  /** Makes the function that adds all the fields of a row, under names that start with the prefix. */
  private rowWriter(prefix: string, rank: number | undefined): RowWriter {
    const writers = new WeakMap<Schema, RowWriter>();
    let last: { schema: Schema; write: RowWriter } | undefined;
    return (chunk, row) => {
      const { schema } = chunk;
      if (schema !== last?.schema) {
        const write =
          writers.get(schema) ??
          (chunk instanceof ProjectedChunk
            ? this.resultWriter(chunk.format, prefix, rank)
            : this.schemaWriter(schema, prefix, rank ?? 0));
        writers.set(schema, write);
        last = { schema, write };
      }
      last.write(chunk, row);
    };
  }

  private schemaWriter(schema: Schema, prefix: string, rank: number): RowWriter {
    if (schema.isOpen) return (chunk, row) => this.addRecord(chunk.record(row), prefix, rank);
    const columns = schema.columns.map(({ name }) => this.column(prefix + name, rank));
    const fields: Field[] = schema.columns.map(({ name }) => fieldNamed(name));
    return (chunk, row) => {
      for (let at = 0; at < columns.length; at++) columns[at].add(chunk.vector(fields[at]), row);
    };
  }

  private resultWriter({ spec }: ProjectedFormat, prefix: string, outerRank: number | undefined): RowWriter {
    const writers = spec.projection.items.map((item, place): RowWriter => {
      const [name, rank] = [prefix + item.name, outerRank ?? place];
      this.declare(projectedSchema({ ...spec.projection, items: [{ ...item, name }] }, spec.inputs), rank);
      if (item.field !== ALL_FIELDS) {
        const [column, field] = [this.column(name, rank), fieldNamed(item.name)];
        return (chunk, row) => column.add(chunk.vector(field), row);
      }
      const [side, addSide] = [sideIndexOf(item), this.rowWriter(name, rank)];
      return (chunk, row) => {
        const { chunks, rows } = (chunk as ProjectedChunk).sides[side];
        if (chunks[row]) addSide(chunks[row], rows[row]);
      };
    });
    return (chunk, row) => {
      for (const write of writers) write(chunk, row);
    };
  }
}
