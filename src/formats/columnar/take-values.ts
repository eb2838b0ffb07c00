import { columnKernel } from "../../kernels/column-kernel.js";
import { ColumnData } from "./column-data.js";

/** Rows share their dictionary's strings only up to this mean length, since the memory limit must see what a spill would write. */
const LONGEST_SHARED = 64;
const MOST_BYTES = 2 ** 30;

/** The values at these indexes of a dictionary that has no nulls. The result holds until the kernel is used again. */
export function takeValues(dictionary: ColumnData, indexes: Int32Array): ColumnData {
  const { bytes, starts, width, size } = dictionary;
  const count = indexes.length;
  const kernel = columnKernel();
  const [bytesAt, indexesAt] = [kernel.copyIn(bytes), kernel.copyIn(indexes)];
  const takenWidth = width || 4;
  const taken = kernel.allocate(count * takenWidth);
  if (!kernel.run.takeFixed(width ? bytesAt : kernel.copyIn(starts!), takenWidth, size, indexesAt, count, taken)) {
    throw new Error("an index is beyond its dictionary");
  }
  if (width) return new ColumnData(count, kernel.bytes.subarray(taken, taken + count * width), width);
  const length = kernel.run.lengthOfStrings(bytesAt, taken, count);
  if (bytes.length < length && length <= LONGEST_SHARED * count)
    return new ColumnData(count, bytes, 0, kernel.intsAt(taken, count));
  if (length > MOST_BYTES) throw new Error("its strings are too long");
  const out = kernel.allocate(length);
  kernel.run.packStrings(bytesAt, taken, count, out);
  return new ColumnData(count, kernel.bytes.subarray(out, out + length), 0, kernel.intsAt(taken, count));
}
