import type { ParquetKernel } from "../../kernels/parquet-kernel.js";
import { FLOAT_ORDER } from "../../kernels/parquet-layout.js";
import { viewOf } from "../../util/byte-writer.js";
import { floatAt } from "../columnar/numbers.js";
import { PHYSICAL, type StoredType } from "./stored-types.js";

/** Longer values would swell the footer. */
const LONGEST_EXTREME = 256;

/** Of plain values in the kernel, as a column chunk's statistics have them. Readers skip row groups by these. */
export function extremesOf(
  kernel: ParquetKernel,
  { physical, width, order }: StoredType,
  valuesAt: number,
  count: number,
): { least: Buffer; greatest: Buffer } | undefined {
  if (order === undefined || count === 0) return undefined;
  const out = kernel.allocate(8);
  kernel.run.findExtremes(valuesAt, count, width, order, out);
  const [least, greatest] = Array.from(kernel.intsAt(out, 2), (at) => {
    const length = physical === PHYSICAL.BOOLEAN ? 1 : width || kernel.bytes.readInt32LE(at - 4);
    return length <= LONGEST_EXTREME ? Buffer.from(kernel.bytes.subarray(at, at + length)) : undefined;
  });
  if (!least || !greatest) return undefined;
  if (order === FLOAT_ORDER) {
    const [low, high] = [least, greatest].map((bytes) => floatAt(viewOf(bytes), 0, 8 * width));
    if (Number.isNaN(low) || Number.isNaN(high)) return undefined;
    // The format asks that the range cover both zeros.
    if (low === 0) least[width - 1] = 128;
    if (high === 0) greatest[width - 1] = 0;
  }
  return { least, greatest };
}
