// Decompresses Snappy and Zstandard. src/kernels/codec-kernel.ts declares the exports.
export { firstFreeAddress } from "../memory";
export { decompressSnappy } from "./snappy";
export { decompressZstd } from "./zstd";
