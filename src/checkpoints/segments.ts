// A segment is a run of chunks. Each is the length of the rest, the name of its step, and the step's own bytes.
import { createReadStream } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { tryTo } from "../util/system-errors.js";
import { ByteCursor } from "../util/byte-cursor.js";
import { ByteWriter } from "../util/byte-writer.js";
import type { Segment } from "./manifest.js";

const PIECE_BYTES = 2 ** 20;

/** Writes and syncs a segment. Undefined if there are no chunks. */
export function writeSegment(
  dir: string,
  name: string,
  chunks: Iterable<[step: string, chunk: Buffer]>,
): Promise<Segment | undefined> {
  return tryTo(`write a checkpoint in ${dir}`, async () => {
    const out = new ByteWriter();
    const segment = { name, bytes: 0, checksum: 0 };
    let handle: FileHandle | undefined;
    const flush = async (): Promise<void> => {
      const bytes = out.take();
      segment.bytes += bytes.length;
      segment.checksum = crc32(bytes, segment.checksum);
      await (handle ??= await open(join(dir, name), "w", 0o600)).writeFile(bytes);
    };
    try {
      for (const [step, chunk] of chunks) {
        const start = out.openSized();
        out.sizedText(step, "utf8");
        out.raw(chunk);
        out.closeSized(start);
        if (out.length >= PIECE_BYTES) await flush();
      }
      if (out.length > 0) await flush();
      await handle?.sync();
    } finally {
      await handle?.close();
    }
    return handle && segment;
  });
}

export async function isIntact(dir: string, segment: Segment): Promise<boolean> {
  let bytes = 0;
  let checksum = 0;
  for await (const piece of createReadStream(join(dir, segment.name), { highWaterMark: PIECE_BYTES })) {
    bytes += (piece as Buffer).length;
    checksum = crc32(piece as Buffer, checksum);
  }
  return bytes === segment.bytes && checksum === segment.checksum;
}

/** One step's chunks, from segments that are known to be intact. */
export async function* chunksOf(dir: string, segments: readonly Segment[], step: string): AsyncGenerator<Buffer> {
  for (const { name } of segments) {
    let rest = Buffer.alloc(0);
    for await (const piece of createReadStream(join(dir, name), { highWaterMark: PIECE_BYTES })) {
      rest = Buffer.concat([rest, piece as Buffer]);
      while (rest.length >= 4 && rest.length >= 4 + rest.readInt32LE()) {
        const chunk = new ByteCursor(new ByteCursor(rest).sized());
        rest = rest.subarray(4 + chunk.bytes.length);
        if (chunk.sized().toString() === step) yield chunk.bytes.subarray(chunk.at);
      }
    }
  }
}
