// Puts the values of a column together from its pages. For nested ones this is Dremel's record assembly.
import { MAX_CHUNK_ROWS } from "../../data/chunk.js";
import { widthOf } from "../../data/data-type.js";
import type { ByteWriter } from "../../util/byte-writer.js";
import { ColumnBuilder, type ColumnData, NULL } from "../columnar/column-data.js";
import { countOf, type Page, type PageReader } from "./pages.js";
import type { FieldNode, Leaf } from "./parquet-schema.js";

/** Holds the places of some values in their page or dictionary, until the next call of `nextPlaces`. */
const places = new Int32Array(MAX_CHUNK_ROWS);

const gathered = new Int32Array(MAX_CHUNK_ROWS * 2);

/** The values of 4 or 8 bytes at `places`. Numbers with a dictionary are the most common column, so they have this loop. */
function gather({ view, width }: ColumnData, count: number): Uint8Array {
  if (width === 4) for (let at = 0; at < count; at++) gathered[at] = view.getInt32(places[at] * 4, true);
  else {
    for (let at = 0; at < count; at++) {
      gathered[at * 2] = view.getInt32(places[at] * 8, true);
      gathered[at * 2 + 1] = view.getInt32(places[at] * 8 + 4, true);
    }
  }
  return new Uint8Array(gathered.buffer, 0, count * width);
}

/** Steps through the entries of one stored column. Each has its levels, and a value unless it is null or empty. */
export class LeafCursor {
  private page: Page | undefined;
  private entry = 0;
  private value = 0;
  private readonly width: number;

  constructor(
    private readonly leaf: Leaf,
    private readonly pages: PageReader,
    private entriesLeft: number,
  ) {
    this.width = widthOf(leaf.type);
  }

  get definition(): number {
    return this.current().definitions?.[this.entry] ?? this.leaf.levels.definition;
  }

  /** The end of the column counts as the start of a row. */
  get repetition(): number {
    const isAtEnd = this.entriesLeft <= 0 && this.entry === this.page?.size;
    return isAtEnd ? 0 : (this.current().repetitions?.[this.entry] ?? 0);
  }

  /** Passes an entry that has no value. */
  skip(): void {
    this.current();
    this.entry++;
  }

  copyValue(out: ByteWriter): void {
    const { values } = this.current();
    this.nextPlaces(1);
    values.find(places[0]);
    out.copy(values.view, values.from, this.width ? values.from + this.width : values.to);
    this.entry++;
  }

  /** For a column that is not nested, where each entry is a row. */
  fill(builder: ColumnBuilder, rows: number): void {
    while (builder.size < rows) {
      const { size, definitions: ofPage, values, indexes } = this.current();
      const count = Math.min(size - this.entry, rows - builder.size);
      const definitions = ofPage?.subarray(this.entry, this.entry + count);
      this.entry += count;
      const isRun = !definitions && !values.starts && values.width === this.width;
      if (isRun && !indexes) {
        builder.addRun(values.bytes.subarray(this.value * values.width, (this.value += count) * values.width));
        continue;
      }
      this.nextPlaces(countOf(1, definitions, count));
      if (isRun && (this.width === 4 || this.width === 8)) {
        builder.addRun(gather(values, count));
        continue;
      }
      for (let entry = 0, value = 0; entry < count; entry++) {
        if (definitions && definitions[entry] === 0) builder.addNull();
        else builder.addRow(values, places[value++]);
      }
    }
  }

  private nextPlaces(count: number): void {
    const { values, indexes } = this.page!;
    if (indexes) indexes.read(places, count);
    else for (let at = 0; at < count; at++) places[at] = this.value++;
    for (let at = 0; at < count; at++) if (places[at] >>> 0 >= values.size) throw new Error("a page is damaged");
  }

  private current(): Page {
    while (!this.page || this.entry === this.page.size) {
      if (this.entriesLeft <= 0) throw new Error("a column has fewer values than its row group has rows");
      this.page = this.pages.next();
      this.entriesLeft -= this.page.size;
      this.entry = this.value = 0;
    }
    return this.page;
  }
}

export class ColumnReader {
  /** `cursors` has one for each of the column's leaves, by the leaf's index. */
  constructor(
    private readonly column: FieldNode,
    private readonly cursors: readonly LeafCursor[],
  ) {}

  read(rows: number, out: ByteWriter): ColumnData {
    const { column } = this;
    const builder = new ColumnBuilder(widthOf(column.type), rows, out);
    if (column.children.length === 0) this.firstCursor(column).fill(builder, rows);
    while (builder.size < rows) {
      if (this.skipsBelow(column.levels.definition, column)) builder.addNull();
      else {
        builder.open();
        this.writeValue(column, out);
        builder.close();
      }
    }
    return builder.finish();
  }

  private writeValue(node: FieldNode, out: ByteWriter): void {
    const { type, children, levels } = node;
    if (children.length === 0) this.firstCursor(node).copyValue(out);
    else if (type.kind === "struct") for (const child of children) this.writeItem(child, out);
    else if (!this.skipsBelow(levels.definition + 1, node)) {
      do this.writeItem(children[0], out);
      while (this.firstCursor(node).repetition > levels.repetition);
    }
  }

  private writeItem(node: FieldNode, out: ByteWriter): void {
    if (this.skipsBelow(node.levels.definition, node)) return out.int32(NULL);
    const start = out.openSized();
    this.writeValue(node, out);
    out.closeSized(start);
  }

  /** A null, or an empty list, has one entry in each leaf below it. */
  private skipsBelow(definition: number, node: FieldNode): boolean {
    if (this.firstCursor(node).definition >= definition) return false;
    for (const { index } of node.leaves) this.cursors[index].skip();
    return true;
  }

  private firstCursor({ leaves }: FieldNode): LeafCursor {
    return this.cursors[leaves[0].index];
  }
}
