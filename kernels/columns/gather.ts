// Copies the values that a batch of results points at, from several columns into one.
import { copyShort } from "../copy";
import { COLUMN_LENGTH } from "../../src/kernels/column-layout";
import { NULL, valueAt } from "./column";

/** A place is the number of a column, or -1 for null, and a row. Writes each value's address, and returns the bytes of all. */
export function locateValues(columns: usize, places: usize, rows: i32, width: u32, addresses: usize): f64 {
  let total: i64 = 0;
  for (let row = 0; row < rows; row++, places += 8) {
    const column = load<i32>(places);
    const at: usize = column < 0 ? 0 : valueAt(columns + 4 * COLUMN_LENGTH * column, load<i32>(places, 4));
    store<usize>(addresses + 4 * row, at);
    if (at !== 0) total += width === 0 ? load<u32>(at - 4) + 4 : width;
  }
  return <f64>total;
}

/** Replaces the addresses with the values' starts in `out`. Returns whether any is null. */
export function gatherValues(addresses: usize, rows: i32, width: u32, out: usize): bool {
  const prefix: u32 = width === 0 ? 4 : 0;
  let hasNulls = false;
  let end: u32 = 0;
  for (let row = 0; row < rows; row++, addresses += 4) {
    const at = load<usize>(addresses);
    store<i32>(addresses, at === 0 ? NULL : end + prefix);
    if (at === 0) hasNulls = true;
    else {
      const length = width === 0 ? load<u32>(at - 4) + 4 : width;
      copyShort(at - prefix, out + end, length);
      end += length;
    }
  }
  return hasNulls;
}
