// Rows of typed columns as CSV. Cells are made a column at a time, so that each loop has one kind of value.
import { TEXT } from "../../src/kernels/column-layout";
import { copyShort } from "../copy";
import { byteAt, isDigit, LINE_FEED, MINUS, POINT, QUOTE, RETURN } from "../text/ascii";
import { formOf, kindOf } from "./column";
import { listTexts } from "./text";

function writeQuoted(from: usize, end: usize, out: usize): usize {
  store<u8>(out++, QUOTE);
  for (; from < end; from++) {
    const byte = byteAt(from);
    store<u16>(out, byte | (QUOTE << 8));
    out += 1 + <usize>(byte === QUOTE);
  }
  store<u8>(out, QUOTE);
  return out + 1;
}

function needsQuotes(from: usize, length: i32, separator: i32): bool {
  for (let at = 0; at < length; at += 16) {
    const block = v128.load(from + at);
    const marks = v128.or(i8x16.eq(block, i8x16.splat(<i8>separator)), i8x16.eq(block, i8x16.splat(<i8>QUOTE)));
    const breaks = v128.or(i8x16.eq(block, i8x16.splat(<i8>LINE_FEED)), i8x16.eq(block, i8x16.splat(<i8>RETURN)));
    if (ctz(i8x16.bitmask(v128.or(marks, breaks))) < min(length - at, 16)) return true;
  }
  return false;
}

/** Whether the text, which starts with a minus, goes on as a number does. A date before the year 0 does not. */
function isNumeric(from: usize, end: usize): bool {
  for (let at = from + 1; at < end; at++) if (byteAt(at) !== POINT && !isDigit(byteAt(at))) return false;
  return true;
}

/**
 * Writes a span for each row's cell, with a length of -1 if a spreadsheet might run it. The separator must be none that a
 * number or a time can have. Text that is not the column's own goes to `out`, and the result is its end.
 */
export function listCells(
  column: usize,
  rows: i32,
  separator: i32,
  formulaStarts: usize,
  spans: usize,
  out: usize,
): usize {
  const isText = kindOf(formOf(column)) === TEXT;
  out = listTexts(column, rows, spans, out);
  for (const end = spans + 8 * rows; spans < end; spans += 8) {
    const from = load<usize>(spans);
    const length = load<i32>(spans, 4);
    const first = byteAt(from);
    if (load<u8>(formulaStarts + first) !== 0 && length > 0 && !(first === MINUS && isNumeric(from, from + length))) {
      store<i32>(spans, -1, 4);
    } else if (isText && needsQuotes(from, length, separator)) {
      const start = out;
      out = writeQuoted(from, from + length, out);
      store<usize>(spans, start);
      store<usize>(spans, out - start, 4);
    }
  }
  return out;
}

/**
 * Writes each row's cells between separators. The cells of each column follow those of the last. It notes a span for each
 * row: the complement of its offset from `out`, and its length, which is -1 if that of a cell is. Returns the length of all.
 */
export function joinCells(cells: usize, columns: i32, rows: i32, separator: i32, out: usize, spans: usize): usize {
  const step = 8 * rows;
  let to = out;
  for (let row = 0; row < rows; row++, cells += 8, spans += 8) {
    const start = to;
    let lengths = 0;
    for (let cell = cells, last = cells + columns * step; cell < last; cell += step) {
      const length = max(load<i32>(cell, 4), 0);
      lengths |= load<i32>(cell, 4);
      copyShort(load<usize>(cell), to, length);
      store<u8>((to += length), separator);
      to++;
    }
    store<usize>(spans, ~(start - out));
    store<i32>(spans, lengths < 0 ? -1 : <i32>(--to - start), 4);
    if (lengths < 0) to = start;
  }
  return to - out;
}
