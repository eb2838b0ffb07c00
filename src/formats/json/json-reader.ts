import { leavesOf, valueTextAt } from "../../util/json.js";
import { unknownField } from "../csv/csv-header.js";
import { type Decoded, LINE_FEED, type LineReader, RETURN } from "../decoder.js";
import { ChunkBuilder } from "../text/chunk-builder.js";
import type { RowOptions } from "../text/text-chunk.js";
import { JsonFormat } from "./json-chunk.js";
import { DEEPEST_NESTING, JsonScanner, passSpace, TOO_DEEP } from "./json-scanner.js";

/** Records may differ in shape, so a field is taken for a mistake only if none of this many has it. */
export const RECORDS_TO_SEARCH = 10_000;
const MOST_NAMES_LISTED = 100;

/** Checks and indexes JSON Lines. */
export class JsonReader implements LineReader {
  private readonly scanner: JsonScanner;
  private readonly builder: ChunkBuilder;
  /** A misspelt field would give every record a missing key, and the join no matches. */
  private unseen: readonly string[];
  private readonly seen = new Set<string>();
  private searched = 0;

  constructor(
    options: RowOptions,
    private readonly decoded: Decoded<unknown>,
    /** For a live input, which may take long to show that a field is wrong. It is called once at most. */
    private readonly warn?: (warning: string) => void,
  ) {
    const format = new JsonFormat(options);
    this.scanner = new JsonScanner(format.indexed);
    this.builder = new ChunkBuilder(format, decoded);
    this.unseen = options.fields;
  }

  lines(bytes: Buffer, numbers?: readonly number[]): void {
    const { scanner, decoded } = this;
    if (decoded.trustsFields) this.unseen = [];
    if (decoded.skims && this.unseen.length === 0) return numbers ? undefined : decoded.passLines(bytes, 0);
    scanner.structure.whileIndexed(bytes, () => this.index(bytes, numbers));
  }

  end(): void {
    if (this.unseen.length > 0 && this.searched > 0) throw this.complaint();
  }

  private index(bytes: Buffer, numbers: readonly number[] | undefined): void {
    const { scanner, decoded } = this;
    const hasReturns = bytes.includes(RETURN);
    for (let count = 0, lineEnd = -1; lineEnd + 1 < bytes.length; count++) {
      const line = numbers ? numbers[count] : decoded.line++;
      const start = (lineEnd = passSpace(bytes, lineEnd + 1));
      if (bytes[start] === LINE_FEED) continue;
      const end = scanner.scan(bytes, start);
      if (end >= 0) lineEnd = passSpace(bytes, end);
      if (end < 0 || bytes[lineEnd] !== LINE_FEED) {
        lineEnd = bytes.indexOf(LINE_FEED, start);
        const fault = end === TOO_DEEP ? `nested more than ${DEEPEST_NESTING} deep` : "not valid JSON";
        decoded.reject(`The record is ${fault}.`, bytes.toString("utf8", start, lineEnd).trimEnd(), line);
        continue;
      }
      if (this.unseen.length > 0) this.search(bytes.toString("utf8", start, end));
      // Some readers of the output would take a carriage return for the end of a line.
      const isPlain = !hasReturns || !(bytes.indexOf(RETURN, start) >>> 0 < end);
      this.builder.add(bytes, start, end, isPlain, scanner.spans, line);
    }
    this.builder.flush(bytes);
  }

  private search(record: string): void {
    this.unseen = this.unseen.filter((path) => valueTextAt(record, path) === undefined);
    if (this.unseen.length === 0) return;
    for (const name of leavesOf(record).keys()) if (this.seen.size < MOST_NAMES_LISTED) this.seen.add(name);
    if (++this.searched === 1) this.warn?.(`So far, ${this.complaint().message}`);
    if (this.searched === RECORDS_TO_SEARCH) this.end();
  }

  private complaint(): Error {
    return unknownField(this.decoded.name, "field", this.unseen[0], [...this.seen]);
  }
}
