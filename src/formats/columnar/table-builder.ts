import { types } from "node:util";
import { type Chunk, NO_ROW } from "../../data/chunk.js";
import { ProjectedChunk, type ProjectedFormat } from "../../data/projected-chunk.js";
import { ALL_FIELDS, projectedSchema, sideIndexOf } from "../../data/projection.js";
import { type Field, fieldNamed, type Schema } from "../../data/schema.js";
import { printable, WatersmeetError } from "../../util/errors.js";
import { BATCH_ROWS, OutputColumn } from "./output-column.js";
import type { TableBatch, TableFormat } from "./table.js";

const BATCH_BYTES = 2 ** 21;

type RowWriter = (chunk: Chunk, row: number) => void;

/** Gathers records of any kind into batches of typed columns. Where a batch ends depends on its rows alone. */
export class TableBuilder {
  size = 0;
  private bytes = 0;
  private readonly columns: OutputColumn[] = [];
  private readonly named = new Map<string, OutputColumn>();
  private readonly addRow = this.rowWriter("", undefined);

  constructor(private readonly format: TableFormat) {}

  get isFull(): boolean {
    return this.size === BATCH_ROWS || this.bytes >= BATCH_BYTES;
  }

  /** Adds columns that no row may bring. */
  declare({ columns }: Pick<Schema, "columns">, rank = 0): void {
    for (const { name, type } of columns) {
      const column = this.column(name, rank);
      if (type) column.admit(type);
    }
  }

  add(value: unknown, row: number): void {
    if (row === NO_ROW) this.addRecord(value, "", 0);
    else this.addRow(value as Chunk, row);
    this.size++;
    this.bytes = 0;
    for (const { builder, name } of this.columns) {
      if (builder.size < this.size) builder.addNull();
      if (builder.size > this.size)
        throw new WatersmeetError(`Two columns are named "${printable(name)}". Rename one.`);
      this.bytes += builder.out.length;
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
