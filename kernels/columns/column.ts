import * as layout from "../../src/kernels/column-layout";

export const NULL = -1;

export function kindOf(form: i32): i32 {
  return form & layout.KIND_MASK;
}

export function widthOf(form: i32): i32 {
  return (form >> layout.WIDTH_SHIFT) & 255;
}

export function scaleOf(form: i32): i32 {
  return form >> layout.SCALE_SHIFT;
}

export function formOf(column: usize): i32 {
  return load<i32>(column, 4 * layout.COLUMN_FORM);
}

/** The address of a row's value, or 0 for null. */
export function valueAt(column: usize, row: i32): usize {
  const starts = load<usize>(column, 4 * layout.COLUMN_STARTS);
  const start = starts === 0 ? row * widthOf(formOf(column)) : load<i32>(starts + 4 * row);
  return start === NULL ? 0 : load<usize>(column, 4 * layout.COLUMN_BYTES) + start;
}
