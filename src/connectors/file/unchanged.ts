// Stops the reading of a file that changes before its end, and does so before any row of the mixture goes out.
import type { BigIntStats } from "node:fs";
import { crc32 } from "node:zlib";
import type { SourceBatch } from "../../contracts/source.js";
import { LINE_FEED } from "../../formats/decoder.js";
import { printable, WatersmeetError } from "../../util/errors.js";
import { peekAt } from "../../util/read-at.js";
import { changedSinceCheckpoint } from "./document-parts.js";
import { statusIfAny } from "./file-bytes.js";
import { isGzipped } from "./file-formats.js";

const END_BYTES = 1024;

/** Gives a check that the file is as it is now, but for whole lines that are appended, as to a log. */
export function watchFile(file: string, status: BigIntStats): () => void {
  let known = status;
  const size = Number(known.size);
  const length = Math.min(size, END_BYTES);
  const ends = (): number => [0, size - length].reduce((sum, from) => crc32(peekAt(file, from, length), sum), 0);
  const endsAtFirst = ends();
  const endsLine = (end: number): boolean => end === 0 || peekAt(file, end - 1, 1)[0] === LINE_FEED;
  return () => {
    const now = statusIfAny(file);
    // A file that is deleted either can still be read whole, or fails to open.
    if (!now || (now.ino === known.ino && now.size === known.size && now.mtimeNs === known.mtimeNs)) return;
    const hasGrown = now.ino === known.ino && now.size > known.size;
    if (!(hasGrown && endsLine(size) && endsLine(Number(now.size)) && ends() === endsAtFirst)) {
      throw new WatersmeetError(
        `${printable(file)} changed while it was read. Wait until it is whole, read a copy, or use --follow for a log.`,
      );
    }
    known = now;
  };
}

/**
 * A position proves only what lies before it, so it also carries the file's size, which shows a cut in the rest.
 * A file may be gzipped or unpacked between runs, and so only a plain one has a size.
 */
export function checkedSize(file: string, status: BigIntStats, position: unknown): number | undefined {
  if (isGzipped(file)) return undefined;
  const size = Number(status.size);
  if (size < ((position as { size?: number } | undefined)?.size ?? 0)) throw changedSinceCheckpoint(file);
  return size;
}

/**
 * A change is also the cause of any fault that the reader finds. `read` is called only for the first batch, so that the
 * thousands of files that wait their turn in a folder take little memory.
 */
export async function* whileUnchanged<T>(
  read: () => AsyncIterable<SourceBatch<T>>,
  check: () => void,
  size: number | undefined,
): AsyncGenerator<SourceBatch<T>> {
  try {
    for await (const batch of read()) {
      if (batch.position === undefined) check();
      yield batch.position && size ? { ...batch, position: { ...batch.position, size } } : batch;
    }
  } catch (error) {
    check();
    throw error;
  }
  check();
}
