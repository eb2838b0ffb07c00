// The text and the time of single values of fixed width, from the kernel that gives those of whole columns.
import { type DataType, type TypeOfKind, widthOf } from "../../data/data-type.js";
import { type ColumnKernel, columnKernel } from "../../kernels/column-kernel.js";
import { COLUMN_BYTES, COLUMN_FORM, COLUMN_STARTS } from "../../kernels/column-layout.js";
import { UNREAD_TIME } from "../../kernels/text-layout.js";
import { formOf } from "./kernel-columns.js";
import { shortFloatAt } from "./numbers.js";

/** Room for the longest text, which is that of a decimal with 77 digits and a scale of -127. */
export const TEXT_BYTES = 208;
const VALUE_BYTES = 32;

/** Writes the value at `at` to the start of `out`, and gives the text's length. */
export type TextWriter = (view: DataView, at: number, out: DataView) => number;

/** Gives the value's address. The room for a result follows after VALUE_BYTES. */
function copyInValue(kernel: ColumnKernel, view: DataView, at: number, width: number): number {
  const address = kernel.allocate(VALUE_BYTES + TEXT_BYTES);
  const { ints } = kernel;
  if (width < 4) ints[address >> 2] = width === 1 ? view.getInt8(at) : view.getInt16(at, true);
  else for (let byte = 0; byte < width; byte += 4) ints[(address + byte) >> 2] = view.getInt32(at + byte, true);
  return address;
}

export function textWriterOf(type: DataType): TextWriter {
  const [form, width] = [formOf(type)!, widthOf(type)];
  const isShortFloat = type.kind === "float" && width < 8;
  return (view, at, out) => {
    const kernel = columnKernel();
    const value = copyInValue(kernel, view, at, width);
    if (isShortFloat) kernel.floats[value >> 3] = shortFloatAt(view, at, 8 * width);
    const text = value + VALUE_BYTES;
    const length = kernel.run.writeValue(form, value, text) - text;
    for (let byte = 0, { ints } = kernel; byte < length; byte += 4) out.setInt32(byte, ints[(text + byte) >> 2], true);
    return length;
  };
}

/** Splits the values of one type into whole milliseconds and the nanoseconds beyond those. */
export class TickReader {
  ms = 0;
  nanos = 0;
  private readonly form: number;
  private readonly width: number;

  constructor(type: TypeOfKind<"timestamp" | "date">) {
    this.form = formOf(type)!;
    this.width = widthOf(type);
  }

  /** False beyond the range of Date. */
  read(view: DataView, at: number): boolean {
    const kernel = columnKernel();
    const value = copyInValue(kernel, view, at, this.width);
    const ms = value + VALUE_BYTES;
    const column = ms + 16;
    const { ints, floats } = kernel;
    ints[(column >> 2) + COLUMN_FORM] = this.form;
    ints[(column >> 2) + COLUMN_BYTES] = value;
    ints[(column >> 2) + COLUMN_STARTS] = 0;
    const form = Math.abs(kernel.run.readTimes(column, 1, ms, ms + 8, ms + 12));
    this.ms = floats[ms >> 3];
    this.nanos = ints[(ms >> 2) + 2];
    return form !== UNREAD_TIME;
  }
}
