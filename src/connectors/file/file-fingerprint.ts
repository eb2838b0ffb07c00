import { open } from "node:fs/promises";
import { crc32 } from "node:zlib";
import { tryTo } from "../../util/system-errors.js";

const END_BYTES = 64 * 1024;

/** Covers the files' sizes and both their ends, but not their dates, which a copy changes. Checkpoints store it. */
export async function fingerprintOf(files: readonly string[]): Promise<string> {
  const buffer = Buffer.alloc(END_BYTES);
  let bytes = 0;
  let checksum = 0;
  for (const file of files) {
    const handle = await tryTo(`read ${file}`, () => open(file));
    try {
      const { size } = await handle.stat();
      bytes += size;
      for (const from of [0, Math.max(0, size - END_BYTES)]) {
        const { bytesRead } = await handle.read(buffer, 0, END_BYTES, from);
        checksum = crc32(buffer.subarray(0, bytesRead), checksum);
      }
    } finally {
      await handle.close();
    }
  }
  return `${files.length} ${bytes} ${checksum}`;
}
