// Decodes and encodes the values of Parquet's pages. src/kernels/parquet-kernel.ts declares the exports.
export { firstFreeAddress } from "../memory";
export { readDeltas } from "./deltas";
export { readRuns, takenOfRun, unpackBits } from "./runs";
export { listStrings, narrowDecimals, resizeIntegers } from "./values";
export { dictionaryBytes, encodeDictionary } from "./dictionary";
export { findExtremes } from "./extremes";
export { packBits, writeRuns } from "./run-encoder";
