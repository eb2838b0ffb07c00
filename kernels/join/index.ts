// The index of a batch join. src/kernels/join-kernel.ts declares the exports.
export { firstFreeAddress } from "../memory";
export { findRanges, firstFrom, nextUnsortedList, placeLists, scatter, useEntries } from "./entries";
export { keyCount, lookUp, recordsEnd, startKeys, useRecords, useTable } from "./keys";
