// Decompresses Snappy and Zstandard, and compresses Snappy. src/kernels/codec-kernel.ts declares the exports.
export { firstFreeAddress } from "../memory";
export { compressSnappy } from "./snappy-encoder";
export { decompressSnappy } from "./snappy";
export { decompressZstd } from "./zstd";
