import { grown } from "../../util/growable.js";
import { LINE_FEED, QUOTE, RETURN, SPACE, TAB } from "../decoder.js";
import { StructuralIndex } from "../text/structural-index.js";
import { isNegativeNumber, MAY_START_FORMULA } from "./csv-quoting.js";

export interface Dialect {
  /** One ASCII character. */
  readonly separator: string;
  /** True for typed files such as `id, time` or `id | time`, where the spaces around a cell are not data. */
  readonly skipsSpaces: boolean;
  /** True where a quote is text like any other. */
  readonly hasNoQuotes?: boolean;
}

function trimmedEnd(bytes: Buffer, from: number, to: number): number {
  let end = to;
  while (end > from && bytes[end - 1] === SPACE) end--;
  return end;
}

/** Whether lines that start inside quotes also end inside the same quotes. */
export function staysQuoted(bytes: Buffer): boolean {
  let at = bytes.indexOf(QUOTE);
  while (at >= 0 && bytes[at + 1] === QUOTE) at = bytes.indexOf(QUOTE, at + 2);
  return at < 0;
}

/** Finds the cells of one row. A quote opens a cell only at its start, and elsewhere is plain text. */
export class CsvScanner {
  count = 0;
  /** The start and end of each cell, quotes included. */
  bounds = new Int32Array(64);
  /** Where the row ends, before its line end, and where the next starts. */
  end = 0;
  next = 0;
  lines = 0;
  /** False if the row has text after a closing quote. */
  isValid = true;
  /** False if it must be rewritten to be safe, standard CSV. */
  isPlain = true;
  /** The byte that opens a quoted cell, or -1. */
  readonly quote: number;
  readonly structure: StructuralIndex;
  readonly separator: number;
  private readonly skipsSpaces: boolean;

  constructor(dialect: Dialect) {
    this.separator = dialect.separator.charCodeAt(0);
    this.quote = dialect.hasNoQuotes ? -1 : QUOTE;
    this.skipsSpaces = dialect.skipsSpaces;
    this.structure = new StructuralIndex([this.separator, LINE_FEED, RETURN, QUOTE]);
  }

  /** The bytes must end in a line feed. False if they end inside quotes. */
  scan(bytes: Buffer, start: number): boolean {
    const { separator, structure, skipsSpaces, quote } = this;
    const lineFeed = LINE_FEED;
    const mayStartFormula = MAY_START_FORMULA;
    this.lines = 1;
    this.isValid = true;
    this.isPlain = !skipsSpaces;
    let at = start;
    for (let count = 0; ; at++) {
      if (skipsSpaces) while (bytes[at] === SPACE) at++;
      const from = at;
      const first = bytes[at];
      if (first === quote) {
        at = this.passQuoted(bytes, at + 1);
        if (at < 0) return false;
        if (skipsSpaces) while (bytes[at] === SPACE) at++;
      } else {
        at = structure.next(bytes, at);
        if (mayStartFormula[first] === 1) this.checkStart(bytes, from, at);
      }
      let stop = bytes[at];
      if (stop !== separator && stop !== lineFeed) stop = bytes[(at = this.passStray(bytes, from, at))];
      if (count === this.bounds.length) this.bounds = grown(this.bounds, count);
      const to = skipsSpaces ? trimmedEnd(bytes, from, at) : at;
      this.bounds[count++] = from;
      this.bounds[count++] = to;
      if (stop === separator) continue;
      this.count = count >> 1;
      this.end = at;
      if (stop !== lineFeed) while (bytes[at] === RETURN) at++;
      this.next = at + 1;
      return true;
    }
  }

  /** The text of each cell of the row that was scanned last. */
  cells(bytes: Buffer): string[] {
    const { bounds } = this;
    const start = bounds[0];
    const text = bytes.toString("utf8", start, this.end);
    const isAscii = text.length === this.end - start;
    const cells = new Array<string>(this.count);
    for (let cell = 0; cell < cells.length; cell++) {
      const quotes = bytes[bounds[cell * 2]] === this.quote ? 1 : 0;
      const from = bounds[cell * 2] + quotes;
      const to = bounds[cell * 2 + 1] - quotes;
      const inner = isAscii ? text.slice(from - start, to - start) : bytes.toString("utf8", from, to);
      cells[cell] = quotes === 1 ? inner.replaceAll('""', '"') : inner;
    }
    return cells;
  }

  /** Whether the row that was scanned last has nothing but white space in its cells. */
  isBlank(bytes: Buffer): boolean {
    for (let at = this.bounds[0]; at < this.end; at++) {
      const byte = bytes[at];
      if (byte !== this.separator && byte !== QUOTE && byte !== SPACE && byte !== TAB) return false;
    }
    return this.isValid && this.cells(bytes).every((cell) => cell.trim() === "");
  }

  /** Returns the place after the closing quote, or -1. Two quotes stand for one. */
  private passQuoted(bytes: Buffer, start: number): number {
    for (let at = start; at < bytes.length; at++) {
      at = this.structure.next(bytes, at);
      if (bytes[at] === LINE_FEED) this.lines++;
      if (bytes[at] !== QUOTE || bytes[++at] === QUOTE) continue;
      if (MAY_START_FORMULA[bytes[start]] === 1) this.checkStart(bytes, start, at - 1);
      return at;
    }
    return -1;
  }

  /** Goes on to the end of a cell that has met a quote or a carriage return, or has closed its quotes. */
  private passStray(bytes: Buffer, from: number, start: number): number {
    let at = start;
    while (bytes[at] !== this.separator && bytes[at] !== LINE_FEED) at++;
    // Python on Windows often writes two carriage returns.
    if (bytes[at] === LINE_FEED) while (at > start && bytes[at - 1] === RETURN) at--;
    if (at > start) {
      this.isPlain = false;
      if (bytes[from] === this.quote) this.isValid = false;
    }
    return at;
  }

  /** Lets only empty cells and simple negative numbers stay plain. The writer judges the rest. */
  private checkStart(bytes: Buffer, from: number, to: number): void {
    if (from < to && !isNegativeNumber(bytes, from, to)) this.isPlain = false;
  }
}
