import { isUtf8 } from "node:buffer";
import {
  type ByteReader,
  chosenByStart,
  type Decoded,
  LINE_FEED,
  type LineReader,
  LONGEST_RECORD,
  RETURN,
} from "../decoder.js";
import { askForEncoding } from "./encoding.js";
import type { Scan } from "./scan.js";

/** Cuts bytes at line feeds. Only a line that runs over two pieces is copied. */
export class WholeLines implements ByteReader {
  private rest: Buffer[] = [];
  private restLength = 0;

  constructor(
    private readonly reader: LineReader,
    private readonly decoded: Decoded<unknown>,
  ) {}

  push(bytes: Buffer, scanned?: Scan): void {
    if (scanned && this.restLength === 0) return this.reader.lines(bytes, undefined, scanned);
    const end = bytes.lastIndexOf(LINE_FEED) + 1;
    const start = this.restLength > 0 ? bytes.indexOf(LINE_FEED) + 1 : 0;
    if (start > 0) {
      this.reader.lines(Buffer.concat([...this.rest, bytes.subarray(0, start)]));
      this.rest = [];
      this.restLength = 0;
    }
    if (end > start) this.reader.lines(bytes.subarray(start, end));
    if (end < bytes.length) this.rest.push(bytes.subarray(end));
    this.restLength += bytes.length - end;
    if (this.restLength > LONGEST_RECORD) throw this.decoded.tooLong("Is it text with line breaks?");
  }

  end(): void {
    if (this.restLength > 0) this.push(Buffer.of(LINE_FEED));
    this.reader.end();
  }
}

export function* eachLine(bytes: Buffer): Generator<Buffer> {
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf(LINE_FEED, start) + 1;
    yield bytes.subarray(start, end);
  }
}

/** Stops at the first line that is not UTF-8, for then the rest may be wrong without showing it. */
export function onlyUtf8(reader: LineReader, decoded: Decoded<unknown>): LineReader {
  return {
    lines(bytes: Buffer, numbers?: readonly number[], scanned?: Scan): void {
      if (scanned || isUtf8(bytes)) return reader.lines(bytes, numbers, scanned);
      const at = [...eachLine(bytes)].findIndex((line) => !isUtf8(line));
      throw decoded.fault(askForEncoding("utf-8"), numbers?.[at] ?? decoded.line + at);
    },
    end: () => reader.end(),
  };
}

/** Lines end in a line feed. Only a document with none in its first megabyte is split at carriage returns. */
export function byLine(reader: LineReader, decoded: Decoded<unknown>): ByteReader {
  const lines = new WholeLines(onlyUtf8(reader, decoded), decoded);
  const push = (bytes: Buffer): void => {
    for (let at = bytes.indexOf(RETURN); at >= 0; at = bytes.indexOf(RETURN, at + 1)) bytes[at] = LINE_FEED;
    lines.push(bytes);
  };
  return chosenByStart((start, complete) => {
    if (start.includes("\n")) return lines;
    return complete ? { push, end: () => lines.end() } : undefined;
  });
}

/** Each line is a record, without its end. */
export function plainLines(decoded: Decoded<string>): LineReader {
  return {
    lines(bytes: Buffer): void {
      if (decoded.skims) return decoded.passLines(bytes, 0);
      const records = bytes.toString().split(bytes.includes(RETURN) ? /\r?\n/ : "\n");
      records.pop();
      decoded.add({ records, lines: records.map(() => decoded.line++) });
    },
    end: () => {},
  };
}
