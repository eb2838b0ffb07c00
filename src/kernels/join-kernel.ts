import { Kernel } from "./kernel.js";

/** kernels/join says what each does. */
interface JoinFunctions {
  startKeys(): void;
  keyCount(): number;
  useRecords(first: number): void;
  recordsEnd(): number;
  nextRecord(record: number): number;
  useTable(at: number, size: number): void;
  lookUp(
    rows: number,
    words: number,
    offsets: number,
    hashes: number,
    side: number,
    adds: boolean,
    lists: number,
  ): void;
  useEntries(times: number, slots: number, nanos: number): void;
  placeLists(record: number, end: number, entry: number): number;
  scatter(rows: number, firstSlot: number, lists: number, times: number, nanos: number): void;
  nextUnsortedList(list: number, end: number): number;
  firstFrom(low: number, high: number, timeMs: number): number;
  findRanges(
    rows: number,
    lists: number,
    boundsMs: number,
    boundsNanos: number,
    takesLatest: boolean,
    ranges: number,
  ): void;
}

export type JoinKernel = Kernel<JoinFunctions>;

/** A larger memory is not kept for the next join, since it is freed only with its instance. */
const MOST_SPARE_BYTES = 2 ** 24;

/** Making an instance takes as long as a small join does. */
let spare: JoinKernel | undefined;

export function takeJoinKernel(): JoinKernel {
  const kernel = spare ?? new Kernel("join");
  spare = undefined;
  return kernel;
}

export function giveBackJoinKernel(kernel: JoinKernel): void {
  if (kernel.bytes.length <= MOST_SPARE_BYTES) spare = kernel;
}
