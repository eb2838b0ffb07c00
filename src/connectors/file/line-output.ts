// What the sinks over files and standard output share.
import type { Rendered, Sink, SinkContext } from "../../contracts/sink.js";
import type { CsvStyle } from "../../formats/csv/csv-quoting.js";
import { ByteWriter } from "../../util/byte-writer.js";
import { CsvColumns } from "./csv-columns.js";
import type { Output } from "./output-file.js";

export interface Format<T> {
  /** Writes whole lines. CSV gives the columns that they are laid out for, which may grow from call to call. */
  render(records: readonly T[], out: ByteWriter): readonly string[] | void;
  readonly csv?: CsvStyle;
}

export function linesFormat<T>(lineOf: (record: T) => string): Format<T> {
  return { render: (records, out) => out.text(records.map((record) => `${lineOf(record)}\n`).join("")) };
}

/** Renders records on any thread, and puts them in the output on the one that has opened it. */
export class Formatter<T> {
  private readonly out = new ByteWriter();
  private opened: { output: Output; context: SinkContext; columns: CsvColumns | undefined } | undefined;

  constructor(private readonly format: Format<T>) {}

  /** The header that has been written, if any. */
  get header(): readonly string[] | undefined {
    return this.opened?.columns?.header;
  }

  /** The members that make a sink write through this. */
  get writing(): Pick<Sink<T>, "write" | "rendering"> {
    const render = (records: readonly T[]): Rendered => this.render(records);
    return {
      write: (records) => this.put(render(records)),
      rendering: { render, write: (rendered) => this.put(rendered) },
    };
  }

  open(output: Output, context: SinkContext, header: readonly string[] = []): void {
    const { csv } = this.format;
    this.opened = { output, context, columns: csv && new CsvColumns(output, csv, header) };
  }

  /** Even an output without rows has its header. */
  finish(): Promise<void> {
    return this.put(this.render([]));
  }

  private render(records: readonly T[]): Rendered {
    const columns = this.format.render(records, this.out) ?? undefined;
    return {
      records: records.length,
      bytes: this.out.take(),
      columns,
      escapedFormulas: this.format.csv?.takeEscapes() ?? 0,
    };
  }

  private async put(rendered: Rendered): Promise<void> {
    const { output, context, columns } = this.opened!;
    // This thread may know of columns that the one that rendered the rows did not.
    if (columns) await columns.write(rendered, this.format.render([], new ByteWriter(0))!);
    else output.out.raw(rendered.bytes);
    const escapes = rendered.escapedFormulas + (this.format.csv?.takeEscapes() ?? 0);
    if (escapes > 0) context.count("escapedFormulas", escapes);
    await output.flush();
  }
}
