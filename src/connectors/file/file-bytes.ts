// Reads a file in chunks of the size that suits the job.
import { createReadStream, openSync } from "node:fs";
import { constants, readFile, stat } from "node:fs/promises";
import { Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { BATCH_SIZE } from "../../data/batch.js";
import type { ReadContext } from "../../contracts/source.js";
import { CHUNK_BYTES } from "./document.js";
import { STRIPE_BYTES } from "./document-parts.js";

const MOST_AT_ONCE = 2 ** 30;

async function chunkBytesOf(path: string, size: number, { mode, partition }: Partial<ReadContext>): Promise<number> {
  if (size <= STRIPE_BYTES) return CHUNK_BYTES;
  // Batch mode keeps every row, so there a held row cannot keep a large chunk in memory for itself alone.
  if (mode === "batch") return STRIPE_BYTES;
  // A folder's files are all open at once.
  if (partition !== "") return CHUNK_BYTES;
  // A chunk holds two batches of lines like the first. Long lines would otherwise travel in small batches.
  const start = await buffer(createReadStream(path, { end: CHUNK_BYTES - 1 }));
  const lines = start.toString("latin1").split("\n").length;
  return Math.min(STRIPE_BYTES, Math.ceil((2 * BATCH_SIZE) / lines) * CHUNK_BYTES);
}

export async function* bytesOfFile(path: string, context: Partial<ReadContext> = {}): AsyncGenerator<Buffer> {
  const { signal } = context;
  const status = await stat(path);
  // A plain read of a silent named pipe blocks a thread that nothing can stop, and the process could not exit.
  yield* status.isFIFO()
    ? new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false, signal })
    : createReadStream(path, { highWaterMark: await chunkBytesOf(path, status.size, context), signal });
}

/**
 * For a file whose bytes the job will hold as its rows. It is read at once if that leaves room to spare, unless it is one
 * of many. V8 collects after every 30 MB of new buffers, which made a join of large files a tenth slower.
 */
export async function* bytesOfHeldFile(path: string, context: ReadContext): AsyncGenerator<Buffer> {
  const { partition, memoryLimitBytes = 0, signal } = context;
  const { size } = await stat(path);
  const fits = size > STRIPE_BYTES && size <= Math.min(memoryLimitBytes / 4, MOST_AT_ONCE);
  if (!fits || partition !== "") return yield* bytesOfFile(path, context);
  const whole = await readFile(path, { signal });
  for (let at = 0; at < whole.length; at += STRIPE_BYTES) yield whole.subarray(at, at + STRIPE_BYTES);
}
