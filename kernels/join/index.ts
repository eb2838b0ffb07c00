// The index of a batch join. src/kernels/join-kernel.ts declares the exports.
export { firstFreeAddress } from "../memory";
export { nextUnsortedList, placeLists, scatter, useEntries } from "./entries";
export { keyCount, lookUp, recordsEnd, startKeys, useRecords, useTable } from "./keys";
export { findRanges, firstFrom } from "./search";
export { nextRecord } from "./words";
