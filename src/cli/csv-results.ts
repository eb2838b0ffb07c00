import type { Format } from "../connectors/file/line-output.js";
import { SIDE_NAMES } from "../data/batch.js";
import type { CsvStyle } from "../formats/csv/csv-quoting.js";
import { type ByteWriter, Snippet } from "../util/byte-writer.js";
import { CsvFormat } from "../formats/csv/csv-chunk.js";
import { LINE_FEED } from "../formats/decoder.js";
import type { Cells, TextFormat } from "../formats/text/text-chunk.js";
import type { Result } from "./join-kinds.js";
import { cellOfJson, ShapedRows } from "./json-cells.js";
import { prefetchRows } from "./prefetch-rows.js";
import type { Part, Selection } from "./selection.js";

/** Writes the cells of one part. A whole CSV row that is laid out as the output is goes as the bytes it came as. */
class PartWriter {
  /** For each result of the batch, its cells unless it is copied. */
  private cells: (Cells | undefined)[] = [];
  private readonly shaped: ShapedRows;
  private copiedLayout: TextFormat | undefined;
  private lastWindow: Result["window"];
  private lastWindowBytes = new Snippet("");

  constructor(
    readonly part: Part,
    private readonly csv: CsvStyle,
  ) {
    this.shaped = new ShapedRows(csv);
  }

  /** Finds the columns that the results need. */
  prepare(results: readonly Result[]): void {
    const { part } = this;
    this.cells = [];
    this.copiedLayout = undefined;
    if (!part.takesAll) return;
    const width = part.places.size;
    this.shaped.startBatch(results.length);
    for (let at = 0; at < results.length; at++) {
      const row = part.rowOf(results[at]);
      if (!row || (row.chunk.isPlain(row.number) && this.canCopy(row.chunk.format))) continue;
      if (row.chunk.format instanceof CsvFormat || !this.shaped.find(row, at)) this.takeCells(results, at);
    }
    if (part.places.size === width) return;
    for (let at = 0; at < results.length; at++)
      if (!this.cells[at] && !this.shaped.has(at)) this.takeCells(results, at);
  }

  write(result: Result, at: number, out: ByteWriter): void {
    const { part, csv } = this;
    if (part.isWindow) return this.writeWindow(result, out);
    if (!part.takesAll) return this.writeField(result, out);
    const row = part.rowOf(result);
    const cells = at < this.cells.length ? this.cells[at] : undefined;
    if (cells) out.text(csv.join(this.textsOf(cells)));
    else if (row && this.shaped.has(at)) this.shaped.write(row, at, part.places.size, out);
    else if (row) out.copyText(row.chunk.view, row.chunk.start(row.number), row.chunk.end(row.number));
    else for (let column = 1; column < part.places.size; column++) out.byte(csv.separator.charCodeAt(0));
  }

  private takeCells(results: readonly Result[], at: number): void {
    const { part } = this;
    const cells = (this.cells[at] = part.cellsOf(results[at]));
    if (cells) part.add(cells.names);
    if (cells?.isJson)
      this.shaped.learn(
        part.rowOf(results[at])!,
        cells.names.map((name) => part.places.get(name)!),
      );
  }

  private canCopy(format: TextFormat): boolean {
    if (format === this.copiedLayout) return true;
    const { part } = this;
    if (!(format instanceof CsvFormat)) return false;
    const { names, dialect } = format.header;
    const isSame = names.length === part.places.size && names.every((name, at) => part.places.get(name) === at);
    if (!isSame || dialect.separator !== this.csv.separator) return false;
    this.copiedLayout = format;
    return true;
  }

  private textsOf({ names, values, isJson }: Cells): string[] {
    const { places } = this.part;
    const texts = new Array<string>(places.size).fill("");
    for (const [at, value] of values.entries()) texts[places.get(names[at])!] = isJson ? cellOfJson(value) : value;
    return texts;
  }

  private writeField(result: Result, out: ByteWriter): void {
    const { part, csv } = this;
    const row = part.rowOf(result);
    if (row && part.findPlainText(row)) {
      const { bytes, view } = row.chunk;
      const { from, to } = part.text;
      if (csv.canCopy(bytes, from, to)) out.copy(view, from, to);
      else out.text(csv.join([bytes.toString("utf8", from, to)]));
      return;
    }
    const cells = part.cellsOf(result);
    if (cells) out.text(csv.join(this.textsOf(cells)));
  }

  private writeWindow(result: Result, out: ByteWriter): void {
    if (result.window !== this.lastWindow) {
      this.lastWindow = result.window;
      this.lastWindowBytes = new Snippet(this.part.cellsOf(result)!.values[0]);
    }
    out.snippet(this.lastWindowBytes);
  }
}

function writeRows(
  results: readonly Result[],
  writers: readonly PartWriter[],
  separator: number,
  out: ByteWriter,
): void {
  for (let at = 0; at < results.length; at++) {
    const start = out.length;
    for (let part = 0; part < writers.length; part++) {
      if (part > 0) out.byte(separator);
      writers[part].write(results[at], at, out);
    }
    // An empty line would be no row at all.
    if (out.length === start) out.text('""');
    out.byte(LINE_FEED);
  }
}

export function csvResults(selection: Selection, csv: CsvStyle): Format<Result> {
  const writers = selection.parts.map((part) => new PartWriter(part, csv));
  const sides = SIDE_NAMES.filter((side) => selection.parts.some((part) => part.side === side));
  const render = (results: readonly Result[], out: ByteWriter): string[] => {
    for (const writer of writers) writer.prepare(results);
    for (const side of sides) prefetchRows(results, side);
    const filled = writers.filter(({ part }) => part.places.size > 0);
    writeRows(results, filled, csv.separator.charCodeAt(0), out);
    return selection.columns();
  };
  return { render, csv };
}
