import zlib from "node:zlib";
import type { CompressionCodec, Compressors } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { decompressPage } from "hyparquet/src/datapage.js";
import { bufferOf, ownCopyOf } from "../../util/byte-writer.js";

/** Node has it from version 22.15. */
const { zstdDecompressSync } = zlib as { zstdDecompressSync?: (bytes: Uint8Array) => Buffer };

export const DECOMPRESSORS: Compressors = {
  ...compressors,
  GZIP: (bytes) => zlib.gunzipSync(bytes),
  BROTLI: (bytes) => zlib.brotliDecompressSync(bytes),
  ...(zstdDecompressSync && { ZSTD: (bytes: Uint8Array) => zstdDecompressSync(bytes) }),
};

/** The result never shares memory with `bytes`. */
export function decompress(codec: CompressionCodec, bytes: Buffer, length: number): Buffer {
  // A page of nulls has no values, and the LZ4 decoder refuses the empty block that stands for them.
  if (length === 0) return Buffer.alloc(0);
  return codec === "UNCOMPRESSED" ? ownCopyOf(bytes) : bufferOf(decompressPage(bytes, length, codec, DECOMPRESSORS));
}
