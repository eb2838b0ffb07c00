import type { Kernel } from "../kernels/kernel.js";
import type { TextKernel } from "../kernels/text-kernel.js";
import type { Copy } from "../util/arena.js";

/** The times of a chunk's rows, as far as they can be read without options. */
export interface TimeColumn {
  readonly ms: Float64Array;
  /** Undefined if all are whole milliseconds. */
  readonly nanos: Int32Array | undefined;
  /** The forms of all the rows, as the bits in kernels/text-layout.ts. */
  readonly allForms: number;
  /** By row. Undefined if all have one form. */
  readonly forms: Uint8Array | undefined;
}

/** `spans` is where the kernel has the address and length of each row's time. */
export function parseTimes(kernel: TextKernel, spans: number, rows: number, copy: Copy): TimeColumn {
  return timeColumnIn(kernel, rows, copy, (...out) => kernel.run.parseTimes(spans, rows, ...out));
}

/** `fill` writes to these addresses of the kernel. It returns all the forms, negated if any time has nanoseconds. */
export function timeColumnIn(
  kernel: Kernel<unknown>,
  rows: number,
  copy: Copy,
  fill: (ms: number, nanos: number, forms: number) => number,
): TimeColumn {
  const [ms, nanos, forms] = [8, 4, 1].map((width) => kernel.allocate(width * rows));
  const found = fill(ms, nanos, forms);
  const allForms = Math.abs(found);
  return {
    ms: copy(kernel.floats.subarray(ms / 8, ms / 8 + rows)),
    nanos: found < 0 ? copy(kernel.intsAt(nanos, rows)) : undefined,
    allForms,
    forms: (allForms & (allForms - 1)) === 0 ? undefined : copy(new Uint8Array(kernel.bytes.buffer, forms, rows)),
  };
}
