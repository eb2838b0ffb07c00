// Finds the rows and cells of CSV. A quote opens a cell only at its start, and elsewhere is plain text.
import * as layout from "../../src/kernels/text-layout";
import { BACKSLASH, byteAt, HASH, haveSameBytes, isDigit, LINE_FEED, MINUS, POINT, QUOTE } from "./ascii";
import { RETURN, SPACE, TAB } from "./ascii";
import { addNote, addRow, isFull, nextSpans, spanOf } from "./rows";

let separator: i32 = 0;
/** The byte that opens a quoted cell, or -1. */
let quote: i32 = 0;
let hasBackslashes = false;
let skipsSpaces = false;
/** A table with 1 for each byte that a spreadsheet formula may start with. */
let formulaStarts: usize = 0;
/** How many cells a row should have, or 0 where that is not known. */
let width: i32 = 0;
/** A stray quote has run on to here. Rows that start before it are one line each, which keeps the rescan linear. */
let strayEnd: usize = 0;

// prettier-ignore
export function setCsvDialect(
  separatorByte: i32, hasQuotes: bool, escapes: bool, trims: bool, formulaStartsAt: usize,
): void {
  width = 0;
  strayEnd = 0;
  hasBackslashes = escapes;
  separator = separatorByte;
  quote = hasQuotes ? QUOTE : -1;
  skipsSpaces = trims;
  formulaStarts = formulaStartsAt;
}

// The structural index, as simdjson calls it: the addresses of the bytes that may end a cell, for a stretch of the text.
// With the list made in advance, the scan of cells has no unpredictable branch at the end of each 64 bytes.
const STRETCH_BYTES: usize = 2048;
/** Addresses are written eight at a time, so the list has room for some beyond its end. */
const STRUCTURALS = memory.data(4 * (<i32>STRETCH_BYTES + 16), 16);
/** Follows the last address of a stretch. */
const NO_MORE: usize = u32.MAX_VALUE;
/** Where the list has the next address that the scan may need. */
let cursor: usize = 0;
/** The text from here up to `indexEnd` has yet to be listed. */
let indexed: usize = 0;
let indexEnd: usize = 0;

function structuralsOf16(at: usize): u64 {
  const bytes = v128.load(at);
  const ends = v128.or(i8x16.eq(bytes, i8x16.splat(<i8>separator)), i8x16.eq(bytes, i8x16.splat(<i8>LINE_FEED)));
  const others = v128.or(i8x16.eq(bytes, i8x16.splat(<i8>QUOTE)), i8x16.eq(bytes, i8x16.splat(<i8>RETURN)));
  return <u32>i8x16.bitmask(v128.or(ends, others));
}

function startIndex(at: usize): void {
  indexed = at;
  store<usize>((cursor = STRUCTURALS), NO_MORE);
}

function listFour(to: usize, block: usize, bits: u64): u64 {
  store<usize>(to, block + <usize>ctz(bits));
  store<usize>(to, block + <usize>ctz((bits &= bits - 1)), 4);
  store<usize>(to, block + <usize>ctz((bits &= bits - 1)), 8);
  store<usize>(to, block + <usize>ctz((bits &= bits - 1)), 12);
  return bits & (bits - 1);
}

/** Lists the next stretch that has any structural byte at or after `from`. The line feed that ends the text is one. */
function indexFrom(from: usize): void {
  let block = max(from, indexed);
  let end = STRUCTURALS;
  const last = min(block + STRETCH_BYTES, indexEnd);
  do {
    let bits =
      structuralsOf16(block) |
      (structuralsOf16(block + 16) << 16) |
      (structuralsOf16(block + 32) << 32) |
      (structuralsOf16(block + 48) << 48);
    let to = end;
    end += 4 * <usize>popcnt(bits);
    do bits = listFour(to + 16, block, listFour(to, block, bits));
    while ((to += 32) < end);
    block += 64;
  } while (block < last || end === STRUCTURALS);
  store<usize>(end, NO_MORE);
  indexed = block;
}

/** The place in the list of the first structural byte at or after `from`. */
function seek(place: usize, from: usize): usize {
  while (load<usize>(place) < from) place += 4;
  if (load<usize>(place) !== NO_MORE) return place;
  indexFrom(from);
  return STRUCTURALS;
}

// What `scanRow` has found.
let cells: i32 = 0;
let lines: i32 = 0;
/** Before the line's end. */
let rowEnd: usize = 0;
/** The last place where the row has text after a closing quote, or 0. */
let invalidAt: usize = 0;
/** False if it must be rewritten to be safe, standard CSV. */
let isPlain = true;

/** Only empty cells and simple negative numbers stay plain. The writer judges the rest. */
function checkFormula(from: usize, to: usize): void {
  let at = from + 1;
  while (at < to && (isDigit(byteAt(at)) || byteAt(at) === POINT)) at++;
  if (from < to && (byteAt(from) !== MINUS || at < to)) isPlain = false;
}

/** Goes on to the end of a cell that has met a quote or a carriage return, or has closed its quotes. */
function passStray(start: usize, wasQuoted: bool, isLastColumn: bool): usize {
  let at = start;
  while (byteAt(at) !== separator && byteAt(at) !== LINE_FEED) at++;
  // Python on Windows often writes two carriage returns.
  if (byteAt(at) === LINE_FEED) while (at > start && byteAt(at - 1) === RETURN) at--;
  if (at === start) return at;
  // Line ends may change to carriage returns in mid-file. One ends the row where the row would be bad otherwise.
  if (isLastColumn && (wasQuoted || byteAt(at) === separator)) at = find(RETURN, start, at);
  if (at > start) isPlain = false;
  if (at > start && wasQuoted) invalidAt = start;
  return at;
}

/** Gives `end` if the byte does not come before it. */
function find(byte: i32, at: usize, end: usize): usize {
  while (at < end && byteAt(at) !== byte) at++;
  return at;
}

/** Finds the closing quote of a cell that may have backslash escapes, or gives 0 if the text ends first. */
function passEscapes(at: usize, textEnd: usize): usize {
  for (; at < textEnd; at++) {
    const byte = byteAt(at);
    const next = byteAt(at + 1);
    if (byte === QUOTE && next !== QUOTE) return at;
    if (byte === LINE_FEED) lines++;
    if (byte === QUOTE || (byte === BACKSLASH && (next === QUOTE || next === BACKSLASH))) at++;
  }
  return 0;
}

function passSpaces(at: usize): usize {
  while (byteAt(at) === SPACE) at++;
  return at;
}

/**
 * Writes the bounds of the first `room` cells, counted from the row's start. Returns the start of the next row, or 0 if
 * the text ends inside quotes. The text must end in a line feed.
 */
function scanRow(start: usize, textEnd: usize, bounds: usize, room: i32): usize {
  let count = 0;
  let at = start;
  let stop = 0;
  let place = cursor;
  lines = 1;
  invalidAt = 0;
  isPlain = !skipsSpaces;
  do {
    if (skipsSpaces) at = passSpaces(at);
    const isQuoted = byteAt(at) === quote;
    const from = at + <usize>isQuoted;
    let to = (at = load<usize>((place = seek(place, from))));
    let flag = 0;
    if (isQuoted) {
      if (hasBackslashes) {
        if ((to = passEscapes(from, textEnd)) === 0) return 0;
        if (find(BACKSLASH, from, to) < to) isPlain = false;
        if (min(find(BACKSLASH, from, to), find(QUOTE, from, to)) < to) flag = layout.HAS_ESCAPES;
      }
      for (; byteAt(to) !== QUOTE || byteAt(to + 1) === QUOTE; to = load<usize>((place = seek(place, to + 1)))) {
        if (to + 1 === textEnd) return 0;
        if (byteAt(to) === LINE_FEED) lines++;
        if (byteAt(to) !== QUOTE) continue;
        flag = layout.HAS_ESCAPES;
        to++;
      }
      at = skipsSpaces ? passSpaces(to + 1) : to + 1;
    }
    if (byteAt(formulaStarts + byteAt(from)) !== 0) checkFormula(from, to);
    stop = byteAt(at);
    if (stop !== separator && stop !== LINE_FEED) {
      stop = byteAt((at = passStray(at, isQuoted, count + 1 === width)));
      if (!isQuoted) to = at;
    }
    if (skipsSpaces && !isQuoted) while (to > from && byteAt(to - 1) === SPACE) to--;
    if (count < room) {
      store<u32>(bounds + 8 * count, from - start);
      store<u32>(bounds + 8 * count, to - start + flag, 4);
    }
    count++;
    at++;
    // `seek` never stops at NO_MORE, so this cannot pass it.
    place += 4;
  } while (stop === separator);
  cursor = place;
  cells = count;
  rowEnd = at - 1;
  if (stop === LINE_FEED) return at;
  while (byteAt(at) === RETURN) at++;
  return at + <usize>(byteAt(at) === LINE_FEED);
}

/** Whether the row that was scanned last has nothing but white space in its cells. */
function isBlank(start: usize): bool {
  let isInQuotes = false;
  let isAtCellStart = true;
  for (let at = start; at < rowEnd; at++) {
    const byte = byteAt(at);
    const endsCell = byte === separator && !isInQuotes;
    if (byte === quote && (isInQuotes ? byteAt(at + 1) !== QUOTE : isAtCellStart)) isInQuotes = !isInQuotes;
    else if (byte !== SPACE && byte !== TAB && !endsCell) return false;
    isAtCellStart = endsCell || (isAtCellStart && skipsSpaces && byte === SPACE);
  }
  return invalidAt === 0;
}

function hasCell(line: usize, lineEnd: usize, cell: usize, length: usize): bool {
  for (let end = line; line < lineEnd; line = end + 1) {
    end = find(separator, line, lineEnd);
    if (end - line === length && haveSameBytes(line, cell, length)) return true;
  }
  return false;
}

/**
 * Concatenated files repeat the header, perhaps after a byte order mark, and perhaps with its names in another order.
 * Gives GOOD_ROW for any other row. With one column a repeat could be data.
 */
function kindOfRepeat(start: usize, header: usize, headerLength: usize): i32 {
  const from = (load<u32>(start) & 0xffffff) === 0xbfbbef ? start + 3 : start;
  if (rowEnd - from !== headerLength || cells === 1) return layout.GOOD_ROW;
  if (haveSameBytes(from, header, headerLength)) return layout.SKIPPED_ROW;
  for (let name = header, end = header; name < header + headerLength; name = end + 1) {
    end = find(separator, name, header + headerLength);
    if (!hasCell(from, rowEnd, name, end - name)) return layout.GOOD_ROW;
  }
  return layout.OTHER_HEADER;
}

/**
 * Judges a line that starts with a hash sign. Data may start so too, so outside a log a line that fits the header is a
 * row, and one that starts as the order `#1001` does is no comment either.
 */
function isComment(start: usize, fits: bool, comments: i32): bool {
  const second = byteAt(start + 1);
  if (comments === layout.HAS_DIRECTIVES && <u32>((second | 32) - 97) < 26) return true;
  return !fits && !isDigit(second) && (comments !== layout.NO_COMMENTS || cells === 1);
}

function kindOfRow(start: usize, header: usize, headerLength: usize, comments: i32): i32 {
  const first = byteAt(start);
  if (first <= HASH || first === separator) {
    if (isBlank(start)) return layout.BLANK_ROW;
    if (first === HASH && isComment(start, invalidAt === 0 && cells === width, comments)) return layout.SKIPPED_ROW;
  }
  if (rowEnd - start - headerLength <= 3) {
    const repeat = kindOfRepeat(start, header, headerLength);
    if (repeat !== layout.GOOD_ROW) return repeat;
  }
  if (invalidAt !== 0) return layout.INVALID_ROW;
  return cells === width ? layout.GOOD_ROW : layout.WRONG_CELL_COUNT;
}

/** For a row of several lines: the start of the line that a stray quote has run on to, or 0 if its quotes seem meant. */
function endOfStray(start: usize): usize {
  const second = find(LINE_FEED, start, rowEnd) + 1;
  let end = invalidAt;
  if (end < second) {
    // The quotes pair up, so they are taken for strays only if the row is bad and has a whole row between them.
    if (lines === 2 || (cells === width && invalidAt === 0)) return 0;
    let found = 1;
    for (let at = second; byteAt(at) !== LINE_FEED; at++) found += <i32>(byteAt(at) === separator);
    if (found !== width) return 0;
    end = rowEnd;
  }
  while (byteAt(end - 1) !== LINE_FEED) end--;
  return end;
}

/** Notes the first line alone of a row that runs up to `end`, and returns the start of the next line. */
function passUnclosed(start: usize, end: usize, comments: i32): usize {
  const next = find(LINE_FEED, start, end) + 1;
  for (rowEnd = next - 1; byteAt(rowEnd - 1) === RETURN;) rowEnd--;
  cells = 0;
  const isSkipped = byteAt(start) === HASH && isComment(start, false, comments);
  addNote(isSkipped ? layout.SKIPPED_ROW : layout.UNCLOSED_QUOTE, start, rowEnd, 1, <i32>(end - start));
  startIndex(next);
  return next;
}

/**
 * Indexes rows until the chunk is full, the text ends or a row's quotes stay open, and returns how far it came.
 * `fieldColumns` has the column of each named field, and `bounds` is scratch space for the cells of one row. `isLast`
 * says that no later text will close a quote.
 */
// prettier-ignore
export function scanCsv(
  start: usize, end: usize, columns: i32, fieldColumns: usize, fields: i32, header: usize, headerLength: usize,
  comments: i32, isLast: bool, bounds: usize,
): usize {
  width = columns;
  indexEnd = end;
  startIndex(start);
  for (let next: usize = 0; start < end && !isFull(); start = next) {
    const isOneLine = start < strayEnd;
    const textEnd = isOneLine ? find(LINE_FEED, start, end) + 1 : end;
    next = scanRow(start, textEnd, bounds, columns);
    if (next === 0 || lines > 1) {
      if (next === 0 && !isOneLine && !isLast) break;
      if (!isOneLine) strayEnd = next === 0 ? end : endOfStray(start);
      if (start < strayEnd) {
        next = passUnclosed(start, next === 0 ? textEnd : next, comments);
        continue;
      }
    }
    const kind = kindOfRow(start, header, headerLength, comments);
    if (kind !== layout.GOOD_ROW || lines > 1) addNote(kind, start, rowEnd, lines, cells);
    if (kind !== layout.GOOD_ROW) continue;
    const spans = nextSpans();
    for (let field = 0; field < fields; field++) {
      const cell = bounds + 8 * load<i32>(fieldColumns + 4 * field);
      // HAS_ESCAPES puts a cell's end beyond the reach of a span.
      store<i32>(spans + 4 * field, spanOf(load<u32>(cell), load<u32>(cell, 4)));
    }
    addRow(start, rowEnd, isPlain);
  }
  return start;
}

/** Describes one row at `out`, with the bounds of up to `room` cells. Returns its length, or 0 if its quotes stay open. */
export function scanCsvRow(start: usize, end: usize, out: usize, room: i32): usize {
  indexEnd = end;
  startIndex(start);
  const next = scanRow(start, end, out + 4 * layout.ROW_BOUNDS, room);
  if (next === 0) return 0;
  store<i32>(out, cells, 4 * layout.ROW_CELLS);
  store<u32>(out, rowEnd - start, 4 * layout.ROW_END);
  store<i32>(out, lines, 4 * layout.ROW_LINES);
  store<i32>(out, <i32>(invalidAt === 0), 4 * layout.ROW_IS_VALID);
  store<i32>(out, <i32>isBlank(start), 4 * layout.ROW_IS_BLANK);
  return next - start;
}
