// The text of values of fixed width, with every digit.
import * as layout from "../../src/kernels/column-layout";
import { MINUS, ZERO } from "../text/ascii";
import { formOf, kindOf, scaleOf, valueAt, widthOf } from "./column";
import { writeScaled, writeUnsigned } from "./digits";
import { writeDouble } from "./doubles";
import { writeTime } from "./times";

const TRUE_TEXT: u64 = 0x65757274;
const FALSE_TEXT: u64 = 0x65736c6166;
/** A bit for each byte of a UUID that has a hyphen before it. */
const HYPHENS = 0b101_0101_0000;

function hexDigit(value: u32): u32 {
  return value + (value < 10 ? ZERO : 0x57);
}

function writeUuid(at: usize, out: usize): usize {
  for (let byte = 0; byte < 16; byte++, out += 2) {
    if ((HYPHENS >> byte) & 1) store<u8>(out++, MINUS);
    const value = <u32>load<u8>(at + byte);
    store<u16>(out, hexDigit(value >> 4) | (hexDigit(value & 15) << 8));
  }
  return out;
}

/** Writes the value at an address, and returns the end of its text. It may write 32 bytes beyond that. */
export function writeValue(form: i32, at: usize, out: usize): usize {
  switch (kindOf(form)) {
    case layout.SCALED:
      return writeScaled(at, widthOf(form), scaleOf(form), out);
    case layout.DOUBLE:
      return writeDouble(load<f64>(at), out);
    case layout.UNSIGNED:
      return writeUnsigned(load<u64>(at) & (u64.MAX_VALUE >> (64 - 8 * widthOf(form))), out);
    case layout.BOOLEAN:
      store<u64>(out, load<u8>(at) ? TRUE_TEXT : FALSE_TEXT);
      return out + (load<u8>(at) ? 4 : 5);
    case layout.UUID:
      return writeUuid(at, out);
    default:
      return writeTime(form, at, out);
  }
}

/**
 * Writes a span for the text of each row: an offset and a length, which is 0 for null. The offset counts from the column's
 * bytes if those are text, and otherwise from `out`, where the text is written. Returns the sum of the lengths.
 */
export function listTexts(column: usize, rows: i32, spans: usize, out: usize): usize {
  const form = formOf(column);
  const isText = kindOf(form) === layout.TEXT;
  const bytes = load<usize>(column, 4 * layout.COLUMN_BYTES);
  let total: usize = 0;
  for (let row = 0; row < rows; row++, spans += 8) {
    const at = valueAt(column, row);
    const length: usize = at === 0 ? 0 : isText ? load<usize>(at - 4) : writeValue(form, at, out + total) - out - total;
    store<usize>(spans, at === 0 ? 0 : isText ? at - bytes : total);
    store<u32>(spans, length, 4);
    total += length;
  }
  return total;
}
