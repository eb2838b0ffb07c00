// Rows of typed columns as CSV.
import * as layout from "../../src/kernels/column-layout";
import { byteAt, isDigit, LINE_FEED, MINUS, POINT, QUOTE, RETURN } from "../text/ascii";
import { formOf, kindOf, valueAt } from "./column";
import { writeValue } from "./text";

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

function writeText(from: usize, length: i32, separator: i32, out: usize): usize {
  for (let at = 0; at < length; at += 16) {
    const block = v128.load(from + at);
    v128.store(out + at, block);
    const marks = v128.or(i8x16.eq(block, i8x16.splat(<i8>separator)), i8x16.eq(block, i8x16.splat(<i8>QUOTE)));
    const breaks = v128.or(i8x16.eq(block, i8x16.splat(<i8>LINE_FEED)), i8x16.eq(block, i8x16.splat(<i8>RETURN)));
    if (ctz(i8x16.bitmask(v128.or(marks, breaks))) < min(length - at, 16)) return writeQuoted(from, from + length, out);
  }
  return out + length;
}

/** Whether the text, which starts with a minus, goes on as a number does. A date before the year 0 does not. */
function isNumeric(from: usize, end: usize): bool {
  for (let at = from + 1; at < end; at++) if (byteAt(at) !== POINT && !isDigit(byteAt(at))) return false;
  return true;
}

function mayBeFormula(from: usize, end: usize, formulaStarts: usize): bool {
  return (
    load<u8>(formulaStarts + byteAt(from)) !== 0 && end > from && !(byteAt(from) === MINUS && isNumeric(from, end))
  );
}

/**
 * Writes each row's cells between separators, which must be none that the text of a number or a time can have. It notes a
 * span for each row: the complement of its offset from `out`, and its length. A row with a cell that a spreadsheet might
 * run is left to the caller, with a length of -1. Returns the length of all.
 */
// prettier-ignore
export function writeCsvRows(
  columns: usize, count: i32, rows: i32, separator: i32, formulaStarts: usize, out: usize, spans: usize,
): usize {
  const lastColumn = columns + 4 * layout.COLUMN_LENGTH * count;
  let to = out;
  for (let row = 0; row < rows; row++, spans += 8) {
    const start = to;
    let isLeft = false;
    for (let column = columns; column < lastColumn; column += 4 * layout.COLUMN_LENGTH) {
      const at = valueAt(column, row);
      if (at !== 0) {
        const form = formOf(column);
        const isText = kindOf(form) === layout.TEXT;
        const from = isText ? at : to;
        to = isText ? writeText(at, load<i32>(at - 4), separator, to) : writeValue(form, at, to);
        if (mayBeFormula(from, isText ? at + load<usize>(at - 4) : to, formulaStarts)) isLeft = true;
      }
      store<u8>(to++, separator);
    }
    to = isLeft ? start : to - 1;
    store<i32>(spans, ~(start - out));
    store<i32>(spans, isLeft ? -1 : <i32>(to - start), 4);
  }
  return to - out;
}
