import { stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import type { PartitionsContext, PartitionSize, ReadContext, Source, SourceBatch } from "../../contracts/source.js";
import { ALL_FIELDS } from "../../data/projection.js";
import { hasObjectsBackToBack } from "../../formats/json/back-to-back.js";
import { extensionOf } from "../../formats/text-readers.js";
import { printable, UsageError, WatersmeetError } from "../../util/errors.js";
import { tryTo } from "../../util/system-errors.js";
import { STRIPE_BYTES } from "./document-parts.js";
import { type InputBytes, peek, unzipped } from "./document.js";
import { checkFields, showsFields } from "./field-check.js";
import { bytesOfFile, startOfFile, statusIfAny, statusOf } from "./file-bytes.js";
import { fingerprintOfPipe, fullFingerprintOf } from "./file-fingerprint.js";
import { COMPRESSED, isGzipped } from "./file-formats.js";
import { followLog } from "./follow.js";
import { filesIn } from "./list-files.js";
import { fileOfPartition, partitionsOf } from "./renamed-files.js";
import { checkedSize, watchFile, whileUnchanged } from "./unchanged.js";

const LONGEST_KNOWN_HEADER = 4000;

/** Another URL stays one, since a cluster may have that file system. A local run refuses it. */
export function pathOf(path: string | URL): string {
  if (path instanceof URL) return path.protocol === "file:" ? fileURLToPath(path) : path.href;
  if (typeof path !== "string" || path === "") throw new UsageError("A file needs a path.");
  return path;
}

/** Whether a path or file descriptor is a pipe or a device, which may never end. */
export function isPipe(path: string | number): boolean {
  const status = statusIfAny(path);
  return status !== undefined && !status.isFile() && !status.isDirectory();
}

function isPacked(file: string): boolean {
  return isGzipped(file) || extensionOf(file) === "parquet";
}

/** Roughly how much text a file holds. */
async function sizeOfFile(file: string): Promise<PartitionSize> {
  const status = await stat(file);
  const { size } = status;
  // Each thread would have to unpack all of such a file.
  const isCompressed = isPacked(file);
  return {
    bytes: size * (isCompressed ? 4 : 1),
    canShare: !isCompressed && size > 2 * STRIPE_BYTES,
    sharesLines: status.isFile() && (await hasRecordsOnOneLine(file)),
  };
}

/** True for a JSON array, known by the first character after any byte order mark, and for objects back to back. */
async function hasRecordsOnOneLine(file: string): Promise<boolean> {
  const done = new AbortController();
  const { start } = await unzipped(bytesOfFile(file, { signal: done.signal }));
  done.abort();
  const text = start.toString("latin1");
  return /^[\s\0\xef\xbb\xbf\xfe\xff]*\[/.test(text) || hasObjectsBackToBack(text.split("\n", 1)[0]);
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
  readonly encoding?: string;
}

/** Even an empty text has a signature once it is compressed. */
function refuseEmptyArchive(file: string): void {
  if (!COMPRESSED.test(file) || statusOf(file).size > 1) return;
  throw new WatersmeetError(`${printable(file)} is empty, so it has been cut short. Fetch the file again.`);
}

/** Reading the first rows now finds a wrong column before any output is touched. */
async function started<T>(
  batches: AsyncGenerator<SourceBatch<T>>,
  signal: AbortSignal,
): Promise<AsyncIterable<SourceBatch<T>>> {
  // A job that stops before it has asked for a batch never reaches this generator, which may hold a file open.
  const close = (): void => void batches.return(undefined).catch(() => {});
  signal.throwIfAborted();
  signal.addEventListener("abort", close);
  return (await peek(batches, showsFields)).whole;
}

/** A source over a file or named pipe, or over a folder or glob with a partition for each file. */
export function fileSource<T>(path: string, read: FileReader<T>, { follows, encoding }: FileUse = {}): Source<T> {
  const isFromPipe = isPipe(path);
  let first: string | undefined;
  /** Only on the thread that has listed them. */
  let files: readonly string[] | undefined;
  let previews = new HeaderPreviews(read);
  /** By the fields that a job names. */
  const fieldChecks = new Map<string, Promise<void>>();
  const fileOf = (partition: string): string => (partition ? fileOfPartition(partition) : path);

  /** Checks the named fields once for a whole folder, after which no one file need have them. */
  async function withFieldsChecked(context: ReadContext): Promise<ReadContext & { trustsFields?: true }> {
    if (!context.partition || context.fields.length === 0) return context;
    const fields = JSON.stringify(context.fields);
    const alone = { ...withoutPositions(context), share: undefined, preview: undefined, helperThreads: 0 };
    const check = async (): Promise<void> =>
      checkFields(files ?? (await filesIn(path)) ?? [], (file) => read(file, bytesOfFile(file, alone), alone));
    if (!fieldChecks.has(fields)) fieldChecks.set(fields, check());
    await fieldChecks.get(fields);
    return { ...context, trustsFields: true };
  }

  async function open(file: string, context: ReadContext): Promise<AsyncIterable<SourceBatch<T>>> {
    const { mode, partition } = context;
    if (follows && !isFromPipe) return followLog(file, read, context);
    const status = statusOf(file);
    if (!status.isFile()) return read(file, bytesOfFile(file, context), withoutPositions(context));
    refuseEmptyArchive(file);
    const check = watchFile(file, status);
    const size = checkedSize(file, status, context.hadProgress ? context.position : undefined);
    context = await withFieldsChecked(context);
    // Batch mode starts on a folder's later files only as results go out, and by then the output's header may have gone.
    if (mode === "batch" && partition !== first && context.selected?.includes(ALL_FIELDS))
      await previews.show(file, context);
    const batches = whileUnchanged(() => read(file, bytesOfFile(file, context), context), check, size);
    return partition === first || context.position ? started(batches, context.signal) : batches;
  }

  return {
    name: path,
    location: { kind: "file", path },
    bounded: !isFromPipe && !follows,
    anyThread: !isFromPipe,
    async partitions({ restored = [], notify }: PartitionsContext): Promise<string[]> {
      files = await filesIn(path, notify);
      if (follows && (files || isPacked(path))) {
        throw new UsageError(`Only one plain text file can be followed, and ${printable(path)} is not one.`);
      }
      const partitions = files ? await partitionsOf(files, restored, encoding) : [""];
      [first] = partitions;
      previews = new HeaderPreviews(read);
      fieldChecks.clear();
      return partitions;
    },
    // A followed file may be missing in mid-rotation, and has no end at which a job could have finished.
    async fingerprint(earlier?: string, signal?: AbortSignal): Promise<string> {
      if (isFromPipe) return fingerprintOfPipe(path, earlier, signal);
      return follows ? "" : fullFingerprintOf((await filesIn(path)) ?? [path], earlier, signal);
    },
    sizeOf: async (partition) =>
      follows ? { bytes: 0, canShare: false } : tryTo(`read ${partition || path}`, () => sizeOfFile(fileOf(partition))),
    async read(context: ReadContext): Promise<AsyncIterable<SourceBatch<T>>> {
      const file = fileOf(context.partition);
      return tryTo(`read ${file}`, () => open(file, context));
    },
  };
}

/** What went through a pipe does not come again. */
export function withoutPositions(context: ReadContext): ReadContext {
  return { ...context, checkpoints: "off", position: undefined };
}
