// Decodes the values of Parquet's pages. src/kernels/parquet-kernel.ts declares the exports.
export { firstFreeAddress } from "../memory";
export { readDeltas } from "./deltas";
export { readRuns, takenOfRun, unpackBits } from "./runs";
export { listStrings, resizeIntegers } from "./values";
