// What CSV and JSON rows have in common while they stay bytes.
import { crc32 } from "node:zlib";
import { copyAsWords, haveSameWords } from "../../data/key-words.js";
import { hashAscii } from "../../data/keys.js";
import { type ByteSink, type RowFormat, type RowChunk } from "../../data/chunk.js";
import { TimeReader, type TimeOptions } from "../../time/parse-time.js";
import { timestampMs } from "../../time/timestamp.js";
import { textAt } from "../../util/byte-cursor.js";
import { ByteWriter, viewOf } from "../../util/byte-writer.js";
import { LINE_FEED } from "../decoder.js";
import { JSON_TEXT } from "../../util/json.js";

/** What a job wants of an input's rows. It is plain data. */
export interface RowOptions {
  /** The fields that the job names as key or timestamp. */
  readonly fields: readonly string[];
  /** The text that stands for a missing value. */
  readonly nullText?: string;
  /** False where quotes in CSV are plain text. */
  readonly quotes?: boolean;
  /** Set by the command. Records are then Rows, which never become objects, and fields are text. */
  readonly raw?: {
    readonly time: TimeOptions;
    /** The fields that hold the time, if a date and a time of day stand apart. */
    readonly timeParts?: readonly string[];
  };
}

/** A row's values under their names. `isJson` tells whether each is JSON or plain text. */
export interface Cells {
  readonly names: readonly string[];
  readonly values: readonly string[];
  readonly isJson: boolean;
}

/** Where a value's text lies in a chunk's bytes. */
export interface TextPlace {
  from: number;
  to: number;
  /** True for a JSON number. */
  isNumber: boolean;
}

// A row's entry in the index: its start, its length with a flag in the lowest bit, and then a span for each field.
// Checkpoints store these entries and a format's `spec`, so a change to either needs a new format version.
const START = 0;
const LENGTH = 1;
const SPANS = 2;

/** The span of a field that must be found and decoded the slow way. */
export const NO_SPAN = 0;

/** Chunks the bounds of a value that can be read as it stands, counted from the start of its row. */
export function spanOf(from: number, to: number): number {
  return to < 2 ** 15 ? (from << 15) | to : NO_SPAN;
}

export const spanStart = (span: number): number => span >> 15;
export const spanEnd = (span: number): number => span & 0x7fff;
const spanLength = (span: number): number => spanEnd(span) - spanStart(span);

const CACHE_LINE = 64;

/** What all the rows of one input share. */
export abstract class TextFormat implements RowFormat {
  readonly specText: string;
  readonly id: number;
  readonly stride: number;
  readonly timeReader: TimeReader;
  readonly options: RowOptions;
  /** In bytes, or -1. */
  readonly nullLength: number;
  private lastName: string | undefined;
  private lastField = 0;
  private scannedChunk: TextChunk | undefined;
  private scannedRow = 0;

  constructor(readonly spec: { readonly options: RowOptions; readonly header?: unknown }) {
    this.specText = JSON.stringify(spec);
    this.id = crc32(this.specText) | 0;
    this.options = spec.options;
    this.stride = SPANS + this.options.fields.length;
    this.timeReader = new TimeReader(this.options.raw?.time ?? {});
    this.nullLength = this.options.nullText === undefined ? -1 : Buffer.byteLength(this.options.nullText);
  }

  fieldNumber(name: string): number {
    if (name !== this.lastName) {
      this.lastField = this.options.fields.indexOf(name);
      this.lastName = name;
    }
    return this.lastField;
  }

  abstract chunkOf(bytes: Buffer, index: Int32Array): TextChunk;

  /** False for the row of the call before, so that one scan serves several of its fields. */
  protected isNewRow(chunk: TextChunk, row: number): boolean {
    const isNew = chunk !== this.scannedChunk || row !== this.scannedRow;
    this.scannedChunk = chunk;
    this.scannedRow = row;
    return isNew;
  }
}

export abstract class TextChunk<L extends TextFormat = TextFormat> implements RowChunk {
  readonly size: number;
  readonly isCostly: boolean;
  readonly view: DataView;
  private readonly stride: number;

  constructor(
    readonly format: L,
    readonly bytes: Buffer,
    private readonly index: Int32Array,
  ) {
    this.stride = format.stride;
    this.size = index.length / format.stride;
    this.isCostly = !format.options.raw;
    this.view = viewOf(bytes);
  }

  get pinnedBytes(): number {
    return this.bytes.buffer.byteLength;
  }

  byteLength(row: number): number {
    return this.end(row) - this.start(row);
  }

  store(row: number, out: ByteSink): void {
    const { stride } = this;
    for (let part = LENGTH; part < stride; part++) out.int32(this.index[row * stride + part]);
    this.copyLine(row, out);
  }

  copyRows(rows: Int16Array, count: number, out: ByteSink, copies: Int32Array, from: number): void {
    const { index, view, stride } = this;
    for (let at = 0, to = from; at < count; at++, to += stride) {
      const entry = rows[at] * stride;
      const start = index[entry + START];
      copies[to + START] = out.length;
      for (let part = LENGTH; part < stride; part++) copies[to + part] = index[entry + part];
      out.copyText(view, start, start + (index[entry + LENGTH] >> 1));
      out.byte(LINE_FEED);
    }
  }

  start(row: number): number {
    return this.index[row * this.stride + START];
  }

  /** Before the line end. */
  end(row: number): number {
    return this.start(row) + (this.index[row * this.stride + LENGTH] >> 1);
  }

  /** Whether the row's bytes can go as they are to an output of their own format. */
  isPlain(row: number): boolean {
    return (this.index[row * this.stride + LENGTH] & 1) === 1;
  }

  record(row: number): unknown {
    return this.isCostly ? this.object(row) : new Row(this, row);
  }

  field(row: number, name: string): unknown {
    const field = this.format.fieldNumber(name);
    const span = this.spanIn(row, field);
    if (span === NO_SPAN) return this.findField(row, field);
    const start = this.start(row);
    return this.valueOfText(textAt(this.bytes, start + spanStart(span), start + spanEnd(span)));
  }

  copyKey(row: number, name: string, words: Int32Array, at: number): boolean {
    const span = this.spanIn(row, this.format.fieldNumber(name));
    const from = this.start(row) + spanStart(span);
    const length = spanLength(span);
    return this.isInWords(from, length) && copyAsWords(this.view, from, length, words, at);
  }

  readTimes(name: string, rows: Int16Array, count: number, times: Float64Array): boolean {
    const field = this.format.fieldNumber(name);
    let at = 0;
    let read = 0;
    try {
      for (const end = this.format.options.raw?.timeParts ? 0 : count; at < end; at++) {
        if (!Number.isNaN((times[at] = this.commonTimeMs(rows[at], field)))) read++;
      }
    } catch {
      // `timeMs` throws it again, for its own row.
    }
    times.fill(NaN, at, count);
    return read === count;
  }

  hashesOf(field: number, rows: Int16Array): Int32Array {
    const { index, view, stride } = this;
    const spanAt = SPANS + field;
    const hashes = new Int32Array(rows.length);
    for (let at = 0; at < rows.length; at++) {
      const entry = rows[at] * stride;
      const span = index[entry + spanAt];
      const from = index[entry + START] + spanStart(span);
      if (this.isInWords(from, spanLength(span))) hashes[at] = hashAscii(view, from, spanLength(span));
    }
    return hashes;
  }

  hasSameBytes(row: number, field: number, other: TextChunk, otherRow: number, otherField: number): boolean {
    const span = this.spanIn(row, field);
    const otherSpan = other.spanIn(otherRow, otherField);
    const from = this.start(row) + spanStart(span);
    const otherFrom = other.start(otherRow) + spanStart(otherSpan);
    const length = spanLength(span);
    if (length !== spanLength(otherSpan) || !this.isInWords(from, length) || !other.isInWords(otherFrom, length))
      return false;
    return haveSameWords(this.view, from, other.view, otherFrom, length);
  }

  touch(row: number): number {
    const { bytes } = this;
    const start = this.start(row);
    const end = this.end(row);
    return bytes[start] + bytes[Math.min(start + CACHE_LINE, end)] + bytes[end];
  }

  timeMs(row: number, name: string): number {
    const { timeReader, options } = this.format;
    if (options.raw?.timeParts) return timeReader.read(this.joinedFields(row, options.raw.timeParts));
    const ms = this.commonTimeMs(row, this.format.fieldNumber(name));
    if (!Number.isNaN(ms)) return ms;
    const value = this.field(row, name);
    return typeof value === "string" ? timeReader.read(value) : timestampMs(value);
  }

  abstract cells(row: number): Cells;

  /** Any field of the row, as `cells` would give it. Undefined if the row has none of that name. */
  abstract cell(row: number, name: string): Cells | undefined;

  /** Finds a field whose bytes are its text, with no quote, backslash or control character. If false, ask `cell`. */
  abstract findPlainText(row: number, name: string, place: TextPlace): boolean;

  /** Writes the row as one line of JSON, without its end. */
  abstract writeJson(row: number, out: ByteWriter): void;

  protected abstract object(row: number): unknown;

  protected abstract findField(row: number, field: number): unknown;

  protected abstract valueOfText(text: string): unknown;

  private spanIn(row: number, field: number): number {
    return this.index[row * this.stride + SPANS + field];
  }

  /** NaN unless the time has a common form. */
  private commonTimeMs(row: number, field: number): number {
    const { timeReader, nullLength } = this.format;
    const span = this.spanIn(row, field);
    const from = this.start(row) + spanStart(span);
    // The null text may look like a time.
    return spanLength(span) === nullLength ? NaN : timeReader.readCommonForms(this.view, from, from + spanLength(span));
  }

  /** Whether these bytes are a value, and can be read four at a time. */
  private isInWords(from: number, length: number): boolean {
    return length > 0 && length !== this.format.nullLength && from + length + 3 <= this.bytes.length;
  }

  private joinedFields(row: number, names: readonly string[]): string | null {
    const parts = names.map((name) => this.field(row, name) as string | null);
    return parts.includes(null) ? null : parts.join(" ");
  }

  private copyLine(row: number, out: ByteSink): void {
    out.copyText(this.view, this.start(row), this.end(row));
    out.byte(LINE_FEED);
  }
}

/** A record of the command. It points at its bytes, which go to the output as they were read. */
export class Row {
  constructor(
    readonly chunk: TextChunk,
    readonly number: number,
  ) {}

  [JSON_TEXT](): string {
    const out = new ByteWriter();
    this.chunk.writeJson(this.number, out);
    return out.take().toString();
  }
}
