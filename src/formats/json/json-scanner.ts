import { haveSameBytes } from "../../util/byte-cursor.js";
import { viewOf } from "../../util/byte-writer.js";
import { BACKSLASH, QUOTE, RETURN, SPACE, TAB } from "../decoder.js";
import { StructuralIndex } from "../text/structural-index.js";
import { NO_SPAN, spanOf } from "../text/text-chunk.js";

export const DEEPEST_NESTING = 500;

/** Results that are no place. */
export const INVALID = -1;
export const TOO_DEEP = -2;

const OPEN_BRACE = 123;
const CLOSE_BRACE = 125;
const OPEN_BRACKET = 91;
const CLOSE_BRACKET = 93;
const COMMA = 44;
const COLON = 58;
const PLUS = 43;
const MINUS = 45;
const POINT = 46;
const ZERO = 48;
const WORDS = ["true", "false", "null"].map((word) => Buffer.from(word));

const MOST_NAMES_KEPT = 256;
/** Stands for the field of a name with an escape, which could be any. */
const ANY_FIELD = -2;

const NO_NEST = -1;
/** Stands for the nest of a name with a dot or an escape, which could be a part of any path. */
const ANY_NEST = -2;

/** The paths that go on below one member, such as `user.id` and `user.time`. */
interface Nest {
  readonly name: Buffer;
  readonly fields: readonly number[];
  /** Its names are the rests of those paths. */
  readonly scanner: JsonScanner;
}

const isDigit = (byte: number): boolean => byte >= ZERO && byte <= ZERO + 9;

export function passSpace(bytes: Buffer, start: number): number {
  let at = start;
  for (let byte; (byte = bytes[at]) <= SPACE && (byte === SPACE || byte === TAB || byte === RETURN);) at++;
  return at;
}

function passColon(bytes: Buffer, nameEnd: number): number {
  if (nameEnd < 0) return INVALID;
  const colon = passSpace(bytes, nameEnd);
  return bytes[colon] === COLON ? colon + 1 : INVALID;
}

function passDigits(bytes: Buffer, start: number): number {
  let at = start;
  while (isDigit(bytes[at])) at++;
  return at > start ? at : INVALID;
}

function passNumber(bytes: Buffer, start: number): number {
  let at = bytes[start] === MINUS ? start + 1 : start;
  at = bytes[at] === ZERO ? at + 1 : passDigits(bytes, at);
  if (at >= 0 && bytes[at] === POINT) at = passDigits(bytes, at + 1);
  if (at < 0 || (bytes[at] | 32) !== 101) return at;
  return passDigits(bytes, bytes[at + 1] === PLUS || bytes[at + 1] === MINUS ? at + 2 : at + 1);
}

function startsWith(bytes: Buffer, start: number, word: Buffer): boolean {
  for (let at = 0; at < word.length; at++) if (bytes[start + at] !== word[at]) return false;
  return true;
}

function isNamed(bytes: Buffer, start: number, end: number, name: Buffer): boolean {
  return name.length === end - start - 2 && startsWith(bytes, start + 1, name);
}

/**
 * Checks one line of JSON without building it, and notes where the named members or paths of an object lie.
 * JSON.parse takes three times as long, and loses digits. The line feed that ends the line is valid nowhere, so no
 * loop runs past it.
 */
export class JsonScanner {
  /** For each name, the span of its text if that is a string without escapes or a number. */
  readonly spans: Int32Array;
  private readonly names: readonly Buffer[];
  private readonly nests: readonly Nest[];
  private bytes: Buffer | undefined = undefined;
  private view = viewOf(Buffer.alloc(0));
  // Rows tend to repeat their names. By a member's number, its last name in these bytes: where that is, its length up
  // to and with the colon, the field that it names, or -1, and its nest.
  private namesKept = 0;
  private readonly nameStarts = new Int32Array(MOST_NAMES_KEPT);
  private readonly nameLengths = new Int32Array(MOST_NAMES_KEPT);
  private readonly nameFields = new Int32Array(MOST_NAMES_KEPT);
  private readonly nameNests = new Int32Array(MOST_NAMES_KEPT);
  private sawEscape = false;

  constructor(
    names: readonly string[],

    /** Within a string. */
    readonly structure = new StructuralIndex([QUOTE, QUOTE, BACKSLASH, BACKSLASH], SPACE),
    /** How many objects lie around the values that it scans. */
    private readonly depth = 0,
  ) {
    this.names = names.map((name) => Buffer.from(name));
    this.spans = new Int32Array(names.length);
    const heads = names.flatMap((name) =>
      name.includes(".") && depth + 1 < DEEPEST_NESTING ? name.split(".", 1) : [],
    );
    this.nests = [...new Set(heads)].map((head) => {
      const fields = [...names.keys()].filter((field) => names[field].startsWith(`${head}.`));
      const rests = fields.map((field) => names[field].slice(head.length + 1));
      return { name: Buffer.from(head), fields, scanner: new JsonScanner(rests, structure, depth + 1) };
    });
  }

  /** Returns the end of the value. Spans are counted from `rowStart`. */
  scan(bytes: Buffer, start: number, rowStart = start): number {
    this.clearSpans();
    if (bytes !== this.bytes) {
      this.view = viewOf((this.bytes = bytes));
      this.namesKept = 0;
    }
    if (bytes[start] === OPEN_BRACE) return this.passRecord(bytes, start, rowStart);
    return this.passValue(bytes, start, this.depth);
  }

  /** Negative if no value starts there. */
  endOfValue(bytes: Buffer, start: number): number {
    return this.passValue(bytes, start, this.depth);
  }

  private clearSpans(): void {
    const { spans, nests } = this;
    for (let field = 0; field < spans.length; field++) spans[field] = NO_SPAN;
    for (let nest = 0; nest < nests.length; nest++) nests[nest].scanner.clearSpans();
  }

  private passRecord(bytes: Buffer, start: number, rowStart: number): number {
    const { spans, nests } = this;
    let arePathsPlain = nests.length > 0;
    let at = passSpace(bytes, start + 1);
    if (bytes[at] === CLOSE_BRACE) return at + 1;
    for (let member = 0; ; member = member + 1 < MOST_NAMES_KEPT ? member + 1 : member) {
      if (!this.repeatsName(bytes, at, member) && !this.keepName(bytes, at, member)) return INVALID;
      const from = passSpace(bytes, at + this.nameLengths[member]);
      const nest = arePathsPlain ? this.nameNests[member] : NO_NEST;
      if (nest === ANY_NEST) arePathsPlain = false;
      let to: number;
      if (nest >= 0) to = nests[nest].scanner.scan(bytes, from, rowStart);
      else to = bytes[from] === QUOTE ? this.passString(bytes, from) : this.passValue(bytes, from, this.depth + 1);
      if (to < 0) return to;
      // Of two equal names the last counts.
      const field = this.nameFields[member];
      if (field >= 0)
        spans[field] = nest >= 0 ? NO_SPAN : this.spanOfValue(bytes[from], from - rowStart, to - rowStart);
      else if (field === ANY_FIELD) spans.fill(NO_SPAN);
      at = passSpace(bytes, to);
      if (bytes[at] !== COMMA) break;
      at = passSpace(bytes, at + 1);
    }
    if (arePathsPlain) this.takeNestedSpans();
    return bytes[at] === CLOSE_BRACE ? at + 1 : INVALID;
  }

  private takeNestedSpans(): void {
    for (const { fields, scanner } of this.nests) {
      for (let at = 0; at < fields.length; at++) this.spans[fields[at]] = scanner.spans[at];
    }
  }

  private repeatsName(bytes: Buffer, at: number, member: number): boolean {
    const { view } = this;
    const length = this.nameLengths[member];
    if (member >= this.namesKept || length < 4 || at + length > bytes.length) return false;
    return haveSameBytes(view, at, view, this.nameStarts[member], length);
  }

  /** False if there is no name and colon. */
  private keepName(bytes: Buffer, start: number, member: number): boolean {
    const end = bytes[start] === QUOTE ? this.passString(bytes, start) : INVALID;
    const afterColon = passColon(bytes, end);
    if (afterColon < 0) return false;
    const { names } = this;
    let field = this.sawEscape ? ANY_FIELD : names.length - 1;
    while (field >= 0 && !isNamed(bytes, start, end, names[field])) field--;
    if (this.nests.length > 0) this.nameNests[member] = this.nestOfName(bytes, start, end);
    this.nameStarts[member] = start;
    this.nameLengths[member] = afterColon - start;
    this.nameFields[member] = field;
    if (member === this.namesKept) this.namesKept++;
    return true;
  }

  private nestOfName(bytes: Buffer, start: number, end: number): number {
    for (let at = start; at < end; at++) if (bytes[at] === POINT || bytes[at] === BACKSLASH) return ANY_NEST;
    let nest = this.nests.length - 1;
    while (nest > NO_NEST && !isNamed(bytes, start, end, this.nests[nest].name)) nest--;
    return nest;
  }

  private passValue(bytes: Buffer, at: number, depth: number): number {
    const byte = bytes[at];
    if (byte === QUOTE) return this.passString(bytes, at);
    if (byte === MINUS || isDigit(byte)) return passNumber(bytes, at);
    if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
      return depth < DEEPEST_NESTING ? this.passList(bytes, at, depth + 1) : TOO_DEEP;
    }
    for (const word of WORDS) if (startsWith(bytes, at, word)) return at + word.length;
    return INVALID;
  }

  private passList(bytes: Buffer, start: number, depth: number): number {
    const close = bytes[start] === OPEN_BRACE ? CLOSE_BRACE : CLOSE_BRACKET;
    let at = passSpace(bytes, start + 1);
    if (bytes[at] === close) return at + 1;
    for (;;) {
      at = close === CLOSE_BRACE ? this.passMember(bytes, at, depth) : this.passValue(bytes, at, depth);
      if (at < 0) return at;
      at = passSpace(bytes, at);
      if (bytes[at] !== COMMA) return bytes[at] === close ? at + 1 : INVALID;
      at = passSpace(bytes, at + 1);
    }
  }

  private passMember(bytes: Buffer, start: number, depth: number): number {
    const afterColon = passColon(bytes, bytes[start] === QUOTE ? this.passString(bytes, start) : INVALID);
    return afterColon < 0 ? INVALID : this.passValue(bytes, passSpace(bytes, afterColon), depth);
  }

  private spanOfValue(first: number, from: number, to: number): number {
    if (first === QUOTE) return this.sawEscape ? NO_SPAN : spanOf(from + 1, to - 1);
    return first === MINUS || isDigit(first) ? spanOf(from, to) : NO_SPAN;
  }

  private passString(bytes: Buffer, start: number): number {
    this.sawEscape = false;
    for (let at = start + 1; ; at++) {
      at = this.structure.next(bytes, at);
      const byte = bytes[at];
      if (byte === QUOTE) return at + 1;
      if (byte !== BACKSLASH) return INVALID;
      this.sawEscape = true;
      const escaped = String.fromCharCode(bytes[++at]);
      const isValid =
        escaped === "u" ? /^[\da-f]{4}/i.test(bytes.toString("latin1", at + 1, at + 5)) : '"\\/bfnrt'.includes(escaped);
      if (!isValid) return INVALID;
    }
  }
}
