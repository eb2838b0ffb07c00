import lz4 from "lz4js";
import { bufferOf } from "../../util/byte-writer.js";

const HAS_BLOCK_CHECKSUMS = 0x10;
const HAS_CONTENT_SIZE = 0x08;

/** The library's own frame reader misplaces the checksums of blocks, which Polars writes. Its block decoder is sound. */
export function decompressLz4Frame(frame: Uint8Array): Uint8Array {
  const bytes = bufferOf(frame);
  const [flags, sizeCode] = bytes.subarray(4, 6);
  const blocks: { at: number; length: number; isStored: boolean }[] = [];
  for (let at = flags & HAS_CONTENT_SIZE ? 15 : 7, word; (word = bytes.readInt32LE(at)) !== 0;) {
    const length = word & 0x7fffffff;
    blocks.push({ at: at + 4, length, isStored: word < 0 });
    at += 4 + length + (flags & HAS_BLOCK_CHECKSUMS ? 4 : 0);
  }
  const out = new Uint8Array(blocks.length * 2 ** (8 + 2 * ((sizeCode >> 4) & 7)));
  let end = 0;
  for (const { at, length, isStored } of blocks) {
    end = isStored ? end + bytes.copy(out, end, at, at + length) : lz4.decompressBlock(bytes, out, at, length, end);
  }
  return out.subarray(0, end);
}
