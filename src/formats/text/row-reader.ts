import { ChunkBatch } from "../../contracts/chunk-batch.js";
import { lendTimes } from "../../data/lent-times.js";
import * as layout from "../../kernels/text-layout.js";
import type { Decoded } from "../decoder.js";
import { scanRows } from "./row-scan.js";
import type { CsvRowSyntax, Scan, ScannedRows, ScanSettings } from "./scan.js";
import type { TextChunk, TextFormat } from "./text-chunk.js";

/** A row that is bad, or is good but runs over several lines. */
export interface NotedRow {
  /** One of the kinds in kernels/text-layout.ts. */
  readonly kind: number;
  readonly bytes: Buffer;
  /** For a quote that is not closed: all the lines that it ran over. */
  readonly run: Buffer;
  readonly line: number;
  readonly lines: number;
  readonly cells: number;
}

/** Turns the scan of whole lines into chunks, line numbers and rejections. */
export abstract class RowReader<Format extends TextFormat> {
  protected readonly settings: ScanSettings;

  constructor(
    protected readonly format: Format,
    protected readonly decoded: Decoded<unknown>,
    csv?: CsvRowSyntax,
  ) {
    const { indexed: fields, nullLength } = format;
    const { timeField, key } = decoded.use;
    const parts = key?.parts.map(({ name, asText }) => ({ field: fields.indexOf(name), needsQuotes: !csv && !asText }));
    this.settings = {
      csv,
      fields,
      nullLength,
      timeField: fields.includes(timeField!) ? fields.indexOf(timeField!) : undefined,
      key: parts?.every(({ field }) => field >= 0) ? { parts, isComposite: key!.isComposite } : undefined,
    };
  }

  protected abstract judge(row: NotedRow): void;

  /** Sees each chunk first. */
  protected inspect(_chunk: TextChunk): void {}

  /** Returns where the scan ended. `numbers` gives each line's place in the input, where the lines are not its own. */
  protected index(bytes: Buffer, from: number, scanned?: Scan, numbers?: readonly number[]): number {
    const { decoded, format, settings } = this;
    const { chunks, end } =
      scanned ?? scanRows(bytes, from, { ...settings, lineIsRow: !!numbers, startsMidLine: decoded.isMidLine });
    const firstLine = decoded.line;
    const timeField = settings.timeField === undefined ? undefined : settings.fields[settings.timeField];
    const placeOf = numbers && ((line: number): number => numbers[line - firstLine]);
    const lentTimes: (() => void)[] = [];
    let last: ChunkBatch<unknown> | undefined;
    for (const rows of chunks) {
      const lines = this.numberRows(bytes, rows, placeOf);
      if (rows.index.length === 0) continue;
      const chunk = format.chunkOf(bytes, rows.index, rows.numbersAreShort);
      // An index that outgrew its block in the heap has a buffer of its own.
      if (rows.index.buffer instanceof SharedArrayBuffer) chunk.heap = scanned?.heap;
      lentTimes.push(lendTimes(chunk, timeField, rows.times));
      this.inspect(chunk);
      decoded.preview(chunk);
      chunk.loan = scanned?.loan;
      decoded.add((last = new ChunkBatch(chunk, lines, undefined, format.emptyIsMissing)));
      last.keys = rows.keys;
    }
    const onPassed = (): void => {
      for (const takeBack of lentTimes) takeBack();
      scanned?.loan?.pass();
    };
    // A batch without rows waits for its turn too, since the caller may still need the start of an open row.
    if (!last && scanned) decoded.add((last = new ChunkBatch(format.chunkOf(bytes, new Int32Array(0)))));
    if (last) last.onPassed = onPassed;
    if (numbers) decoded.line = firstLine;
    return end;
  }

  /** Counts the lines and judges the noted rows. Gives each row's line, or only the first where they follow each other. */
  private numberRows(
    bytes: Buffer,
    { index, notes }: ScannedRows,
    placeOf?: (line: number) => number,
  ): number[] | number {
    const { decoded } = this;
    const rows = index.length / this.format.stride;
    if (notes.length === 0 && !placeOf) return (decoded.line += rows) - rows;
    const numbers: number[] = [];
    for (let note = 0; note < notes.length; note += layout.NOTE_LENGTH) {
      while (numbers.length < notes[note + layout.NOTE_ROWS_BEFORE]) numbers.push(decoded.line++);
      const kind = notes[note + layout.NOTE_KIND];
      const lines = notes[note + layout.NOTE_LINES];
      if (kind === layout.GOOD_ROW) numbers.push(decoded.line);
      if (kind === layout.SKIPPED_ROW) decoded.skipped += lines;
      else if (kind === layout.GOOD_ROW ? lines > 1 : kind !== layout.BLANK_ROW) {
        const cells = notes[note + layout.NOTE_CELLS];
        const start = notes[note + layout.NOTE_START];
        const row = bytes.subarray(start, notes[note + layout.NOTE_END]);
        const run = kind === layout.UNCLOSED_QUOTE ? bytes.subarray(start, start + cells) : row;
        this.judge({ kind, bytes: row, run, line: placeOf ? placeOf(decoded.line) : decoded.line, lines, cells });
      }
      decoded.line += lines;
    }
    while (numbers.length < rows) numbers.push(decoded.line++);
    return placeOf ? numbers.map(placeOf) : numbers;
  }
}
