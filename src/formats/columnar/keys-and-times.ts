// Reads the keys and the times of all the rows of some typed columns at once.
import type { DataType } from "../../data/data-type.js";
import { copyKeys, type KeyWords } from "../../data/key-words.js";
import { columnKernel } from "../../kernels/column-kernel.js";
import { COLUMN_BYTES, COLUMN_LENGTH } from "../../kernels/column-layout.js";
import { type TextKernel, textKernel } from "../../kernels/text-kernel.js";
import { parseTimes, type TimeColumn, timeColumnIn } from "../../time/time-column.js";
import type { Copy } from "../../util/arena.js";
import type { ColumnData } from "./column-data.js";
import { copyInColumn, mostTextBytes } from "./kernel-columns.js";

/** Its type must have a form. */
export interface TypedColumn {
  readonly type: DataType;
  readonly data: ColumnData;
}

/** Puts the text of a column in the text kernel, with a span for each row every `step` bytes. Returns the text's length. */
function copyInText(target: TextKernel, { type, data }: TypedColumn, spansAt: number, step: number): number {
  const { size, width } = data;
  const kernel = columnKernel();
  const [column, spans] = [kernel.allocate(4 * COLUMN_LENGTH), kernel.allocate(8 * size)];
  const out = kernel.allocate(width && size * mostTextBytes(type));
  copyInColumn(kernel, type, data, column);
  const end = kernel.run.listTexts(column, size, spans, out);
  const shift = width
    ? target.copyIn(kernel.bytes.subarray(out, end)) - out
    : target.copyIn(data.bytes) - kernel.ints[column / 4 + COLUMN_BYTES];
  const [own, { ints }] = [kernel.intsAt(spans, 2 * size), target];
  let length = 0;
  for (let at = 0, to = spansAt >> 2; at < own.length; at += 2, to += step >> 2) {
    ints[to] = own[at] + shift;
    length += ints[to + 1] = own[at + 1];
  }
  return length;
}

export function keysOf(parts: readonly TypedColumn[], isComposite: boolean, copy: Copy): KeyWords {
  const { size } = parts[0].data;
  const kernel = textKernel();
  const step = 8 * parts.length;
  const spans = kernel.allocate(step * size);
  const bytes = parts.reduce((total, part, at) => total + copyInText(kernel, part, spans + 8 * at, step), 0);
  const { words, offsets, hashes } = copyKeys(kernel, spans, size, parts.length, isComposite, bytes);
  return { words: copy(words), offsets: copy(offsets), hashes: copy(hashes) };
}

export function timesOf(column: TypedColumn, copy: Copy): TimeColumn {
  const { type, data } = column;
  if (type.kind === "timestamp" || type.kind === "date") {
    const kernel = columnKernel();
    const address = kernel.allocate(4 * COLUMN_LENGTH);
    copyInColumn(kernel, type, data, address);
    return timeColumnIn(kernel, data.size, copy, (...out) => kernel.run.readTimes(address, data.size, ...out));
  }
  const kernel = textKernel();
  const spans = kernel.allocate(8 * data.size);
  copyInText(kernel, column, spans, 8);
  return parseTimes(kernel, spans, data.size, copy);
}
