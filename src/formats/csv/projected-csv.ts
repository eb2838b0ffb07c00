import type { Cells, Chunk, RowFormat, Rows } from "../../data/chunk.js";
import { prefetchRows } from "../../data/prefetch.js";
import { ProjectedChunk, type ProjectedFormat, sidesOf } from "../../data/projected-chunk.js";
import type { SideRows } from "../../data/projected-vectors.js";
import { ALL_FIELDS, type Projection, type ProjectionItem, sideIndexOf } from "../../data/projection.js";
import { type Field, fieldNamed, flatNamesOf, type Schema } from "../../data/schema.js";
import type { RowHeap } from "../../kernels/row-heap.js";
import type { TimeWindow } from "../../time/window-grid.js";
import type { ByteWriter } from "../../util/byte-writer.js";
import { TypedSide } from "../columnar/typed-side.js";
import { JsonChunk } from "../json/json-chunk.js";
import { emptyHeap, Spans, writeLines } from "../text/spans.js";
import type { TextChunk } from "../text/text-chunk.js";
import { CsvChunk } from "./csv-chunk.js";
import type { CsvStyle } from "./csv-quoting.js";
import { cellOfJson, FlattenedJson } from "./flattened-json.js";
import { writeTypedCells } from "./typed-csv.js";

interface Side extends SideRows {
  /** Set if all its rows are typed alike. */
  readonly typed: TypedSide | undefined;
}

/** Writes the cells of one item of a projection. */
interface ItemWriter {
  readonly columns: readonly string[];
  /** Comes before a batch's rows are written, and finds the columns that they need. */
  prepare(results: Rows, sides: readonly Side[]): void;
  /** Finds or writes each result's cells. */
  gather(spans: Spans, heap: RowHeap): void;
}

const isCopiable = (chunk: Chunk, csv: CsvStyle): boolean =>
  chunk instanceof CsvChunk && chunk.format.header.dialect.separator === csv.separator;

class FieldWriter implements ItemWriter {
  readonly columns: readonly string[];
  private readonly field: Field;
  private source!: Side;

  constructor(
    private readonly item: ProjectionItem,
    private readonly csv: CsvStyle,
  ) {
    this.columns = [item.name];
    this.field = fieldNamed(item.field);
  }

  prepare(_results: Rows, sides: readonly Side[]): void {
    this.source = sides[sideIndexOf(this.item)];
  }

  gather(spans: Spans, heap: RowHeap): void {
    const { csv, field } = this;
    const { chunks, rows, typed } = this.source;
    const column = typed?.columnOf(field.name) ?? -1;
    if (column >= 0) writeTypedCells(typed!, [column], csv, spans);
    let format: RowFormat | undefined;
    let number = -1;
    for (let at = 0; !typed && at < chunks.length; at++) {
      const chunk = chunks[at] as CsvChunk | null;
      if (chunk?.heap !== heap) continue;
      if (chunk.format !== format) {
        const own = isCopiable(chunk, csv) ? chunk.format.indexed.indexOf(field.name) : -1;
        if (own < 0 || (number >= 0 && own !== number)) continue;
        [format, number] = [chunk.format, own];
      }
      spans.point(at, chunk, rows[at]);
    }
    spans.resolve(heap, number, (at, own) => {
      const chunk = chunks[at];
      if (chunk) csv.writeValue(chunk.vector(field), rows[at], own);
    });
  }
}

/** Writes an edge of the results' windows, of which a batch has few. */
class WindowWriter implements ItemWriter {
  readonly columns: readonly string[];
  private results!: Rows;

  constructor(
    private readonly item: ProjectionItem,
    private readonly csv: CsvStyle,
  ) {
    this.columns = [item.name];
  }

  prepare(results: Rows): void {
    this.results = results;
  }

  gather(spans: Spans, heap: RowHeap): void {
    const { values, rows } = this.results;
    const field = fieldNamed(this.item.name);
    const firsts = new Map<TimeWindow, number>();
    spans.resolve(heap, -1, (at, own) => {
      const chunk = values[at] as ProjectedChunk;
      const first = firsts.get(chunk.windows[rows[at]]);
      if (first !== undefined) return first;
      firsts.set(chunk.windows[rows[at]], at);
      return this.csv.writeValue(chunk.vector(field), rows[at], own);
    });
  }
}

/** How the rows of one schema with known columns fill a side's columns. */
interface Layout {
  /** By column. Undefined where the schema lacks it. */
  readonly fields: readonly (Field | undefined)[];
  /** True for CSV rows that have just these columns and this separator, and so go as the bytes that they came as. */
  readonly canCopy: boolean;
}

/** Writes all the fields of one side. Its columns grow as rows bring new ones. */
class SideWriter implements ItemWriter {
  readonly columns: string[] = [];
  private readonly places = new Map<string, number>();
  private readonly flattened: FlattenedJson;
  private readonly separator: number;
  /** Null for a schema whose rows must show their own columns. */
  private layouts = new WeakMap<Schema, Layout | null>();
  private lastFormat: RowFormat | undefined;
  private lastLayout: Layout | null = null;
  private inputs: ProjectedFormat | undefined;
  private source!: Side;
  /** For each result of the batch that has neither a layout nor a known JSON shape. */
  private cells: (Cells | undefined)[] = [];

  constructor(
    private readonly item: ProjectionItem,
    private readonly csv: CsvStyle,
  ) {
    this.flattened = new FlattenedJson(csv);
    this.separator = csv.separator.charCodeAt(0);
  }

  prepare({ values: [first] }: Rows, sides: readonly Side[]): void {
    const side = sideIndexOf(this.item);
    // So that the output has an input's columns even if no result comes from it.
    if (first instanceof ProjectedChunk && first.format !== this.inputs) {
      this.add(flatNamesOf((this.inputs = first.format).spec.inputs[side]));
    }
    const { chunks, rows, typed } = (this.source = sides[side]);
    if (typed && this.layoutOf(typed.chunks[0])) return;
    this.cells = [];
    this.flattened.startBatch(chunks.length);
    for (let at = 0; at < chunks.length; at++) {
      const chunk = chunks[at];
      if (!chunk || this.layoutOf(chunk) || (chunk instanceof JsonChunk && this.flattened.find(chunk, rows[at], at)))
        continue;
      const { names } = (this.cells[at] = chunk.cells(rows[at]));
      this.add(names);
      if (chunk instanceof JsonChunk)
        this.flattened.learn(
          chunk,
          rows[at],
          names.map((name) => this.places.get(name)!),
        );
    }
  }

  gather(spans: Spans, heap: RowHeap): void {
    const { chunks, rows, typed } = this.source;
    const layout = typed && this.layoutOf(typed.chunks[0]);
    const columns = layout?.fields.map((field) => (field ? typed!.columnOf(field.name) : -1));
    if (columns?.every((column) => column >= 0)) writeTypedCells(typed!, columns, this.csv, spans);
    for (let at = 0; !typed && at < chunks.length; at++) {
      const chunk = chunks[at] as CsvChunk | null;
      if (chunk?.heap === heap && this.layoutOf(chunk)?.canCopy) spans.point(at, chunk, rows[at]);
    }
    spans.resolve(heap, -1, (at, own) => this.write(at, own));
  }

  private write(at: number, out: ByteWriter): void {
    const chunk = this.source.chunks[at];
    const row = this.source.rows[at];
    const layout = chunk && this.layoutOf(chunk);
    if (layout?.canCopy && (chunk as CsvChunk).isPlain(row)) (chunk as CsvChunk).copyRow(row, out);
    else if (layout) this.writeFields(chunk, row, layout, out);
    else if (!chunk) for (let column = 1; column < this.columns.length; column++) out.byte(this.separator);
    else if (this.flattened.has(at)) this.flattened.write(chunk as JsonChunk, at, this.columns.length, out);
    else out.text(this.csv.join(this.textsOf(this.cells[at]!)));
  }

  private writeFields(chunk: Chunk, row: number, { fields }: Layout, out: ByteWriter): void {
    for (let column = 0; column < fields.length; column++) {
      const field = fields[column];
      if (column > 0) out.byte(this.separator);
      if (field) this.csv.writeValue(chunk.vector(field), row, out);
    }
  }

  private textsOf({ names, values, isJson }: Cells): string[] {
    const texts = new Array<string>(this.columns.length).fill("");
    for (const [at, value] of values.entries()) texts[this.places.get(names[at])!] = isJson ? cellOfJson(value) : value;
    return texts;
  }

  private add(names: readonly string[]): void {
    for (const name of names) {
      if (this.places.has(name)) continue;
      this.places.set(name, this.columns.push(this.item.name + name) - 1);
      this.layouts = new WeakMap();
      this.lastFormat = undefined;
    }
  }

  private layoutOf(chunk: Chunk): Layout | null {
    // Rows in no order come from many chunks, but those mostly have one format.
    return chunk.format !== undefined && chunk.format === this.lastFormat ? this.lastLayout : this.findLayout(chunk);
  }

  private findLayout(chunk: Chunk): Layout | null {
    const { schema } = chunk;
    const known = this.layouts.get(schema);
    const layout = known === undefined ? this.newLayout(chunk) : known;
    this.layouts.set(schema, layout);
    this.lastFormat = chunk.format;
    return (this.lastLayout = layout);
  }

  private newLayout(chunk: Chunk): Layout | null {
    const names = chunk.schema.isOpen ? [] : flatNamesOf(chunk.schema);
    if (names.length === 0) return null;
    this.add(names);
    const own = new Set(names);
    const fields = [...this.places.keys()].map((name) => (own.has(name) ? fieldNamed(name) : undefined));
    const isSame = fields.every((field, at) => field && field.name === names[at]);
    const canCopy = isSame && isCopiable(chunk, this.csv);
    return { fields, canCopy };
  }
}

function writerOf(item: ProjectionItem, csv: CsvStyle): ItemWriter {
  if (item.side === "window") return new WindowWriter(item, csv);
  return new (item.field === ALL_FIELDS ? SideWriter : FieldWriter)(item, csv);
}

/** The heap that a side's rows lie in, to judge by one of them. */
function heapOf({ chunks }: SideRows): RowHeap | undefined {
  return (chunks.findLast((chunk) => chunk !== null) as TextChunk | undefined)?.heap;
}

/** Writes the results of one projection as CSV, by copying their inputs' bytes where it can. */
export class ProjectedCsv {
  private readonly writers: readonly ItemWriter[];
  private readonly spans: Spans[] = [];

  constructor(
    { items }: Projection,
    private readonly csv: CsvStyle,
  ) {
    this.writers = items.map((item) => writerOf(item, csv));
  }

  encode(results: Rows, out: ByteWriter, ends?: Int32Array): string[] {
    const sides = sidesOf(results).map(({ chunks, rows }): Side => ({
      chunks,
      rows,
      typed: TypedSide.of({ chunks, rows }),
    }));
    const heaps = sides.map(heapOf);
    const heap = heaps.find((each) => each !== undefined) ?? emptyHeap();
    for (const [side, { chunks, rows, typed }] of sides.entries())
      if (!heaps[side] && !typed) prefetchRows(chunks, rows);
    for (const writer of this.writers) writer.prepare(results, sides);
    const writers = this.writers.filter(({ columns }) => columns.length > 0);
    const { length } = results.values;
    const columns = (writers.length > 0 ? writers : this.writers.slice(0, 1)).map((writer, at) => {
      const spans = (this.spans[at] ??= new Spans());
      spans.start(length);
      writer.gather(spans, heap);
      return spans;
    });
    // An empty line would be no row at all.
    if (columns.length === 1) columns[0].fillEmpty('""');
    writeLines(heap, columns, length, this.csv.separator.charCodeAt(0), out, ends);
    return writers.flatMap(({ columns }) => columns);
  }
}
