import { type Decoded, LINE_FEED, type LineReader, LONGEST_RECORD } from "../decoder.js";
import { eachLine } from "../text/lines.js";
import type { Dialect, Scan } from "../text/scan.js";
import type { RowOptions } from "../text/text-chunk.js";
import { CsvFormat } from "./csv-chunk.js";
import { type CsvHeader, declaredSeparator, dialectsOf, headerOf, missingColumns, unknownField } from "./csv-header.js";
import { CsvRows } from "./csv-rows.js";
import { CsvScanner, staysQuoted } from "./csv-scanner.js";

/** How many lines may stand above the header. */
const MOST_TITLE_LINES = 100;

export interface CsvSettings {
  readonly rows: RowOptions;
  /** The names of the columns, for input without a header. */
  readonly columns?: readonly string[];
  readonly separator?: string;
  /** What the name of the file suggests. */
  readonly likelySeparator?: string;
  /** True where lines are typed or sent one by one. Each is then a row, so a stray quote cannot swallow the next. */
  readonly lineIsRow?: boolean;
}

/** One way to read a row that may be the header. */
interface Reading {
  readonly scanner: CsvScanner;
  readonly header: CsvHeader;
  readonly missing: readonly string[];
}

/** Finds the header and the separator, and carries a row whose quotes are open over to the next lines. */
export class CsvReader implements LineReader {
  private readonly required: readonly string[];
  private rows: CsvRows | undefined;
  /** The line above the header that came nearest to being one, for the message if none is found. */
  private nearest: Reading | undefined;
  /** The pieces of a row whose quotes are open. */
  private open: Buffer[] = [];
  private openLength = 0;
  private declared: string | undefined;

  constructor(
    private readonly settings: CsvSettings,
    private readonly decoded: Decoded<unknown>,
  ) {
    const { columns, rows } = settings;
    this.required = [...rows.fields, ...(rows.selected ?? [])];
    const [missing] = columns ? missingColumns(columns, this.required) : [];
    if (missing) throw unknownField(decoded.name, "column", missing, columns!);
  }

  get hasHeader(): boolean {
    return this.rows !== undefined;
  }

  lines(bytes: Buffer, _numbers?: readonly number[], scanned?: Scan): void {
    if (this.settings.lineIsRow) return this.readLines(bytes);
    if (scanned && this.openLength > 0) {
      // The scan took the start of these bytes for the start of a row.
      const copy = Buffer.from(bytes);
      scanned.loan?.pass();
      return this.lines(copy);
    }
    let rest = bytes;
    // Scanning an open row again for every piece would take quadratic time.
    if (this.openLength === 0 || !staysQuoted(bytes)) {
      const all = this.openLength > 0 ? Buffer.concat([...this.open, bytes]) : bytes;
      rest = Buffer.from(all.subarray(scanned ? this.rows!.read(all, 0, scanned) : this.read(all)));
      this.open = [];
      this.openLength = 0;
    }
    this.open.push(rest);
    this.openLength += rest.length;
    if (this.openLength > LONGEST_RECORD) throw this.decoded.tooLong("Look there for an unclosed quote.");
  }

  end(): void {
    if (this.openLength > 0)
      throw this.decoded.fault(
        "opens a quote that is never closed. Close it, or if quotes are plain text here, give --quotes no (the quotes option).",
      );
    if (!this.rows && this.nearest) throw this.noHeader();
  }

  private readLines(bytes: Buffer): void {
    if (!bytes.includes('"')) return void this.read(bytes);
    for (const line of eachLine(bytes)) {
      if (this.read(line) === line.length) continue;
      this.decoded.reject("The row has a quote that is not closed.", line.toString().trimEnd(), this.decoded.line++);
    }
  }

  /** Returns how far it came. */
  private read(bytes: Buffer): number {
    let start = 0;
    while (!this.rows && start < bytes.length) {
      const next = this.findHeader(bytes, start);
      if (next < 0) return start;
      start = next;
    }
    return this.rows ? this.rows.read(bytes, start) : start;
  }

  /** Looks at one row. Returns where to read on, or -1 if its quotes are still open. */
  private findHeader(bytes: Buffer, start: number): number {
    const { columns, separator = this.declared, likelySeparator } = this.settings;
    const firstLine = bytes.toString("utf8", start, bytes.indexOf(LINE_FEED, start));
    if (this.decoded.line === 1 && (this.declared = declaredSeparator(firstLine))) {
      this.decoded.line++;
      return bytes.indexOf(LINE_FEED, start) + 1;
    }
    const all = dialectsOf(firstLine, separator, likelySeparator).map((dialect) => this.reading(bytes, start, dialect));
    // By a wrong separator, a closing quote may seem to open a cell, which then runs on into the rows.
    const inOneLine = all.filter((reading) => reading?.scanner.lines === 1);
    const isSettled = inOneLine.some((reading) => reading!.header.names.length > 1 && this.isHeader(reading!));
    const readings = isSettled ? inOneLine : all;
    const whole = readings.filter((reading) => reading !== undefined);
    const blank = whole.find(({ scanner }) => scanner.isBlank);
    const fitting = whole.find(({ scanner }) => scanner.isValid && scanner.count === columns?.length);
    if (!blank && fitting) {
      this.start(headerOf(columns!, fitting.header.dialect), "");
      return start;
    }
    if (!blank && whole.length < readings.length) return -1;
    const best = blank ?? whole.toSorted(byFitness)[0];
    const text = bytes.toString("utf8", start, best.scanner.end);
    if (!blank && !columns && this.isHeader(best)) this.start(best.header, text);
    else if (!blank) this.passOver(best, text);
    this.decoded.line += best.scanner.lines;
    return best.scanner.next;
  }

  private reading(bytes: Buffer, start: number, guessed: Dialect): Reading | undefined {
    const dialect = this.settings.rows.quotes === false ? { ...guessed, hasNoQuotes: true } : guessed;
    const scanner = new CsvScanner(dialect);
    if (!scanner.scan(bytes, start)) return undefined;
    const header = headerOf(scanner.isValid ? scanner.cells(bytes) : [], dialect);
    return { scanner, header, missing: missingColumns(header.names, this.required) };
  }

  private isHeader(reading: Reading): boolean {
    const { names, unnamed } = reading.header;
    if (this.required.length > 0) return reading.missing.length === 0;
    // A spreadsheet pads a title to the width of the table.
    return names.length > 0 && !(names.length > 1 && unnamed.slice(1).every(Boolean));
  }

  private passOver(reading: Reading, text: string): void {
    const { columns, lineIsRow } = this.settings;
    const { decoded, required } = this;
    if (columns) {
      return decoded.reject(`The row does not have ${columns.length} cells, as the columns ask.`, text, decoded.line);
    }
    if (lineIsRow && reading.missing.length === required.length) {
      const reason = `It is not a header with the columns ${required.join(", ")}. Send one, or give --columns (the columns option).`;
      return decoded.reject(reason, text, decoded.line);
    }
    if (!this.nearest || byFitness(reading, this.nearest) < 0) this.nearest = reading;
    if (lineIsRow || decoded.line > MOST_TITLE_LINES) throw this.noHeader();
  }

  private start(header: CsvHeader, written: string): void {
    this.rows = new CsvRows(new CsvFormat(header, this.settings.rows), written, this.decoded);
  }

  private noHeader(): Error {
    const { header, missing } = this.nearest!;
    if (missing.length === 0) return this.decoded.fault("and those above it hold no header. Name the columns.");
    return unknownField(this.decoded.name, "column", missing[0], header.names);
  }
}

function namedColumns({ header }: Reading): number {
  return header.unnamed.filter((unnamed) => !unnamed).length;
}

function byFitness(a: Reading, b: Reading): number {
  const width = b.header.names.length - a.header.names.length;
  return a.missing.length - b.missing.length || namedColumns(b) - namedColumns(a) || width;
}
