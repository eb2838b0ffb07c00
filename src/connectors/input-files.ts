import { type BigIntStats, createReadStream, fstatSync, openSync, statSync } from "node:fs";
import { constants, readFile, stat } from "node:fs/promises";
import { Socket } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { BATCH_SIZE } from "../core/batch.js";
import { printable, UsageError, WatersmeetError } from "../core/errors.js";
import type { ReadContext, Source, SourceBatch } from "../core/source.js";
import { RECORDS_TO_SEARCH } from "../formats/json-reader.js";
import { CHUNK_BYTES, peek } from "./document.js";
import { STRIPE_BYTES } from "./document-parts.js";
import { stampOf } from "./file-stamp.js";
import { followFile } from "./follow.js";
import { tryTo } from "../core/system-errors.js";

const MOST_BATCHES_AHEAD = 64;
const MOST_AT_ONCE = 2 ** 30;

export function pathOf(path: string | URL): string {
  if (path instanceof URL) return fileURLToPath(path);
  if (typeof path !== "string" || path === "") throw new UsageError("A file needs a path.");
  return path;
}

/** The format's ending, in lower case and without ".gz". */
export function extensionOf(path: string): string {
  return /\.([a-z]+)(?:\.gz)?$/.exec(path.toLowerCase())?.[1] ?? "";
}

/** The CSV separator that a file's name suggests. */
export function separatorOf(path: string): string {
  return extensionOf(path) === "tsv" ? "\t" : ",";
}

/** In bigints. After a plain stat of a pipe, Node's next import leaves links unresolved, which breaks linked packages. */
export function statusOf(path: string | number): BigIntStats {
  return typeof path === "number" ? fstatSync(path, { bigint: true }) : statSync(path, { bigint: true });
}

/** Whether a path or file descriptor is a pipe or a device, which may never end. */
export function isPipe(path: string | number): boolean {
  try {
    const status = statusOf(path);
    return !status.isFile() && !status.isDirectory();
  } catch {
    // It may be a glob. If not, reading it will say what is wrong.
    return false;
  }
}

/** Enough for two batches of lines like the first. Long lines would otherwise travel in small batches. */
async function bytesForBatches(path: string): Promise<number> {
  const start = await buffer(createReadStream(path, { end: CHUNK_BYTES - 1 }));
  const lines = start.toString("latin1").split("\n").length;
  return Math.min(STRIPE_BYTES, Math.ceil((2 * BATCH_SIZE) / lines) * CHUNK_BYTES);
}

export async function* bytesOfFile(path: string, { signal, mode }: Partial<ReadContext> = {}): AsyncGenerator<Buffer> {
  const status = await stat(path);
  const isLarge = status.isFile() && status.size > STRIPE_BYTES;
  // Batch mode keeps every row, so there a held row cannot keep a large chunk in memory for itself alone.
  const highWaterMark = !isLarge ? CHUNK_BYTES : mode === "batch" ? STRIPE_BYTES : await bytesForBatches(path);
  // A plain read of a silent named pipe blocks a thread that nothing can stop, and the process could not exit.
  yield* status.isFIFO()
    ? new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false, signal })
    : createReadStream(path, { highWaterMark, signal });
}

/**
 * For a file whose rows the job will all hold. It is read at once if that leaves room to spare. V8 collects after every
 * 30 MB of new buffers, which made a join of large files a tenth slower.
 */
export async function* bytesOfHeldFile(path: string, context: ReadContext): AsyncGenerator<Buffer> {
  const { size } = await stat(path);
  const fits = size > STRIPE_BYTES && size <= Math.min((context.memoryLimitBytes ?? 0) / 4, MOST_AT_ONCE);
  if (!fits) return yield* bytesOfFile(path, context);
  const whole = await readFile(path, { signal: context.signal });
  for (let at = 0; at < whole.length; at += STRIPE_BYTES) yield whole.subarray(at, at + STRIPE_BYTES);
}

/** The files of a folder or glob in natural order, or undefined if the path is neither. A path that exists is no glob. */
export async function filesIn(path: string): Promise<string[] | undefined> {
  const status = await stat(path).catch(() => undefined);
  if (status ? !status.isDirectory() : !/[*?[{]/.test(path)) return undefined;
  const { glob } = await import("tinyglobby");
  // Names that start with a dot or an underscore are the markers and drafts of the tools that write such folders.
  const found = status
    ? (await glob("**/*", { cwd: path, ignore: ["**/_*", "**/_*/**"] })).map((file) => join(path, file))
    : await glob(path, { expandDirectories: false });
  if (found.length === 0) throw new WatersmeetError(`There are no files in ${printable(path)}. Check the path.`);
  return found.sort(new Intl.Collator("en", { numeric: true }).compare);
}

function showsFields(start: readonly SourceBatch<unknown>[]): boolean {
  const rows = start.reduce((sum, { lines, rejected }) => sum + (lines?.length ?? 0) + (rejected?.length ?? 0), 0);
  return rows >= RECORDS_TO_SEARCH || start.length >= MOST_BATCHES_AHEAD;
}

/** Roughly how much text a file holds. */
export async function sizeOfFile(file: string): Promise<{ bytes: number; canShare: boolean }> {
  const { size } = await tryTo(`read ${file}`, () => stat(file));
  // Each thread would have to unpack all of such a file.
  const isCompressed = /\.(?:gz|parquet)$/i.test(file);
  return { bytes: size * (isCompressed ? 4 : 1), canShare: !isCompressed && size > 2 * STRIPE_BYTES };
}

export type FileReader<T> = (
  file: string,
  bytes: AsyncIterable<Buffer>,
  context: ReadContext,
) => AsyncIterable<SourceBatch<T>>;

/** A source over a file or named pipe, or over a folder or glob with a partition for each file. */
export function fileSource<T>(path: string, read: FileReader<T>, follows = false): Source<T> {
  const isFromPipe = isPipe(path);
  let first: string | undefined;
  return {
    name: path,
    bounded: !isFromPipe && !follows,
    anyThread: !isFromPipe,
    async partitions(): Promise<string[]> {
      const files = (await filesIn(path)) ?? [""];
      [first] = files;
      if (follows && (first !== "" || /\.(?:gz|parquet)$/i.test(path))) {
        throw new UsageError(`Only one plain text file can be followed, and ${printable(path)} is not one.`);
      }
      return files;
    },
    stamp: async () => (isFromPipe ? "" : stampOf((await filesIn(path)) ?? [path])),
    sizeOf: (partition) => sizeOfFile(partition || path),
    async read(context: ReadContext): Promise<AsyncIterable<SourceBatch<T>>> {
      const file = context.partition || path;
      const isFile = (await tryTo(`read ${file}`, () => stat(file))).isFile();
      if (!isFile) return read(file, bytesOfFile(file, context), withoutPositions(context));
      const following = { ...context, endForNow: {} };
      if (follows) return read(file, followFile(file, context, following.endForNow), following);
      const batches = read(file, bytesOfFile(file, context), context);
      // Reading the first rows now finds a wrong column before any output is touched.
      return context.partition === first || context.position ? (await peek(batches, showsFields)).whole : batches;
    },
  };
}

/** What went through a pipe does not come again. */
export function withoutPositions(context: ReadContext): ReadContext {
  return { ...context, checkpoints: "off", position: undefined };
}
