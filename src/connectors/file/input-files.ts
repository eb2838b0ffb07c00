import { stat } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { PartitionSize, ReadContext, Source, SourceBatch } from "../../contracts/source.js";
import { ALL_FIELDS } from "../../data/projection.js";
import { RECORDS_TO_SEARCH } from "../../formats/json/json-reader.js";
import { printable, UsageError, WatersmeetError } from "../../util/errors.js";
import { tryTo } from "../../util/system-errors.js";
import { STRIPE_BYTES } from "./document-parts.js";
import { type InputBytes, peek, unzipped } from "./document.js";
import { bytesOfFile, startOfFile, statusOf } from "./file-bytes.js";
import { fingerprintOf } from "./file-fingerprint.js";
import { followFile } from "./follow.js";

const MOST_BATCHES_AHEAD = 64;
const LONGEST_KNOWN_HEADER = 4000;

export function pathOf(path: string | URL): string {
  if (path instanceof URL) return fileURLToPath(path);
  if (typeof path !== "string" || path === "") throw new UsageError("A file needs a path.");
  return path;
}

/** Whether a path or file descriptor is a pipe or a device, which may never end. */
export function isPipe(path: string | number): boolean {
  try {
    const status = statusOf(path);
    return !status.isFile() && !status.isDirectory();
  } catch {
    // The path may be a glob. If not, reading it will say what is wrong.
    return false;
  }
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
async function sizeOfFile(file: string): Promise<PartitionSize> {
  const status = await stat(file);
  const { size } = status;
  // Each thread would have to unpack all of such a file.
  const isCompressed = /\.(?:gz|parquet)$/i.test(file);
  return {
    bytes: size * (isCompressed ? 4 : 1),
    canShare: !isCompressed && size > 2 * STRIPE_BYTES,
    sharesLines: status.isFile() && (await isJsonArray(file)),
  };
}

/** Judges by the first character after any byte order mark, in UTF-8 or UTF-16. */
async function isJsonArray(file: string): Promise<boolean> {
  const done = new AbortController();
  const { start } = await unzipped(bytesOfFile(file, { signal: done.signal }));
  done.abort();
  return /^[\s\0\xef\xbb\xbf\xfe\xff]*\[/.test(start.toString("latin1"));
}

export type FileReader<T> = (file: string, bytes: InputBytes, context: ReadContext) => AsyncIterable<SourceBatch<T>>;

/** Shows the job the columns of a folder's files before their turn has come. */
class HeaderPreviews {
  /** They are looked at one after another, since a folder may hold more files than can be open at once. */
  private turn: Promise<unknown> = Promise.resolve();
  /** First lines that have been seen, and that have every field which the job names, so are no titles. */
  private readonly headers = new Set<string>();

  constructor(private readonly read: FileReader<unknown>) {}

  async show(file: string, context: ReadContext): Promise<void> {
    const line =
      /^.*\n/.exec(
        await tryTo(`read ${file}`, async () => startOfFile(file, LONGEST_KNOWN_HEADER).replaceAll("\r", "")),
      )?.[0] ?? "";
    if (this.headers.has(line)) return;
    const isText = !/[\0-\x08]/.test(line);
    if (isText && context.fields.length > 0 && context.fields.every((name) => line.includes(name)))
      this.headers.add(line);
    await (this.turn = this.turn.then(async () => {
      const bytes = bytesOfFile(file, { signal: context.signal });
      for await (const _ of this.read(file, bytes, { ...withoutPositions(context), share: undefined })) break;
    }));
  }
}

export interface FileUse {
  readonly follows?: boolean;
}

/** A source over a file or named pipe, or over a folder or glob with a partition for each file. */
export function fileSource<T>(path: string, read: FileReader<T>, { follows }: FileUse = {}): Source<T> {
  const isFromPipe = isPipe(path);
  let first: string | undefined;
  let previews = new HeaderPreviews(read);
  return {
    name: path,
    location: { kind: "file", path },
    bounded: !isFromPipe && !follows,
    anyThread: !isFromPipe,
    async partitions(): Promise<string[]> {
      const files = (await filesIn(path)) ?? [""];
      [first] = files;
      previews = new HeaderPreviews(read);
      if (follows && (first !== "" || /\.(?:gz|parquet)$/i.test(path))) {
        throw new UsageError(`Only one plain text file can be followed, and ${printable(path)} is not one.`);
      }
      return files;
    },
    fingerprint: async () => (isFromPipe ? "" : fingerprintOf((await filesIn(path)) ?? [path])),
    sizeOf: (partition) => tryTo(`read ${partition || path}`, () => sizeOfFile(partition || path)),
    async read(context: ReadContext): Promise<AsyncIterable<SourceBatch<T>>> {
      const file = context.partition || path;
      const isFile = await tryTo(`read ${file}`, async () => statusOf(file).isFile());
      if (!isFile) return read(file, bytesOfFile(file, context), withoutPositions(context));
      const following = { ...context, endForNow: {} };
      if (follows) return read(file, followFile(file, context, following.endForNow), following);
      // Batch mode starts on a folder's later files only as results go out, and by then the output's header may have gone.
      if (context.mode === "batch" && context.partition !== first && context.selected?.includes(ALL_FIELDS)) {
        await previews.show(file, context);
      }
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
