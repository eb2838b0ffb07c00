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

/** Its memory goes only with the instance, so each join has its own. */
export function newJoinKernel(): JoinKernel {
  return new Kernel("join");
}
