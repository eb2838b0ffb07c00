// Reads a file in chunks of the size that suits the job.
import { type BigIntStats, fstatSync, openSync, readFileSync, statSync } from "node:fs";
import { constants, type FileHandle, open } from "node:fs/promises";
import type { ReadContext } from "../../contracts/source.js";
import { BATCH_SIZE } from "../../data/batch.js";
import { bytesAt, filled, peekAt } from "../../util/read-at.js";
import { STRIPE_BYTES } from "./document-parts.js";
import { CHUNK_BYTES, type InputBytes } from "./document.js";

/** For a file that is read in more than one go. */
function chunkBytesOf(first: Buffer, { mode }: Partial<ReadContext>): number {
  // Batch mode keeps every row, so there a held row cannot keep a large chunk in memory for itself alone.
  if (mode === "batch") return STRIPE_BYTES;
  if (mode === undefined) return CHUNK_BYTES;
  // A chunk holds two batches of lines like the first. Long lines would otherwise travel in small batches.
  const lines = first.toString("latin1").split("\n").length;
  return Math.min(STRIPE_BYTES, Math.ceil((2 * BATCH_SIZE) / lines) * CHUNK_BYTES);
}

async function readChunk(handle: FileHandle, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafeSlow(length), 0, length, null);
  return filled(buffer, bytesRead);
}

async function* chunksOf(path: string, context: Partial<ReadContext>, input: InputBytes): AsyncGenerator<Buffer> {
  const { signal, mode, partition } = context;
  const status = statusOf(path);
  const size = Number(status.size);
  // A plain read of a silent named pipe blocks a thread that nothing can stop, and the process could not exit.
  if (status.isFIFO()) {
    const { Socket } = await import("node:net");
    return yield* new Socket({
      fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK),
      writable: false,
      signal,
    });
  }
  // A folder may hold thousands of small files, and each asynchronous call costs more than reading one of those.
  if (status.isFile() && size > 0 && size <= CHUNK_BYTES) return yield readFileSync(path);
  // Streaming mode reads a folder's files side by side, and they may be more than can be open at once.
  if (status.isFile() && mode === "streaming" && partition) {
    for (let at = 0, chunk; (chunk = bytesAt(path, at, CHUNK_BYTES)).length > 0; at += chunk.length) yield chunk;
    return;
  }
  const handle = await open(path);

  // A job that is stopped does not ask its readers for more, and so may never reach their end.
  const close = (): Promise<void> => handle.close().catch(() => {});
  const closeSoon = (): void => void close();
  signal?.addEventListener("abort", closeSoon);
  try {
    if (status.isFile()) input.file = { fd: handle.fd, size };
    let chunk = await readChunk(handle, CHUNK_BYTES);
    const length = size > STRIPE_BYTES ? chunkBytesOf(chunk, context) : CHUNK_BYTES;
    while (chunk.length > 0) {
      signal?.throwIfAborted();
      const next = readChunk(handle, length);
      // A failure is thrown where the chunk is awaited.
      next.catch(() => {});
      yield chunk;
      chunk = await next;
    }
  } finally {
    signal?.removeEventListener("abort", closeSoon);
    // Closing waits for the read that is under way, which on a device may take for ever.
    if (status.isFile()) await close();
    else closeSoon();
  }
}

/** Asks for bigints, since after a plain stat of a pipe Node's next import leaves the links of packages unresolved. */
export function statusOf(path: string | number): BigIntStats {
  return typeof path === "number" ? fstatSync(path, { bigint: true }) : statSync(path, { bigint: true });
}

/** Undefined for whatever reason. Where that matters, opening the file gives it. */
export function statusIfAny(path: string | number): BigIntStats | undefined {
  try {
    return statusOf(path);
  } catch {
    return undefined;
  }
}

/** Up to so many of a regular file's first bytes, and at most 4 KB, as Latin-1. */
export function startOfFile(path: string, length: number): string {
  return peekAt(path, 0, length).toString("latin1");
}

/** It reads one chunk ahead. */
export function bytesOfFile(path: string, context: Partial<ReadContext> = {}): InputBytes {
  const input: InputBytes = { [Symbol.asyncIterator]: () => chunksOf(path, context, input) };
  return input;
}
