// How many threads a join takes when it is not told.
import { availableParallelism } from "node:os";
import { extensionOf, filesIn, sizeOfFile } from "../connectors/file/input-files.js";
import { defaultMemoryLimit, sizeBytes } from "../storage/memory.js";
import { type JoinFlags, sided } from "./flags.js";
import { isLive } from "./inputs.js";
import type { WatchFlags } from "./watch-flags.js";

/** A thread takes about as long to start as this much input takes to join. */
const BYTES_PER_THREAD = 16 * 2 ** 20;
const MOST_THREADS = 8;

export interface ThreadChoice {
  readonly threads: number;
  /** Whether the input is worth several threads. Different keys' results then have no order, on any machine. */
  readonly isLarge: boolean;
}

/** A join a key at a time does so little for each row that Node's compiler and the files keep a second core as busy. */
function isLight(files: readonly string[], bytes: number, flags: JoinFlags & WatchFlags): boolean {
  const { between, explain, inspect, memoryLimit } = flags;
  const fits = bytes < (memoryLimit === undefined ? defaultMemoryLimit() : sizeBytes(memoryLimit, "The memory limit"));
  const isByKey = between !== undefined && fits && explain === undefined && !inspect;
  return isByKey && !files.some((file) => extensionOf(file) === "parquet");
}

/** More than one only in batch mode, where the rows are the same with any number. */
export async function chooseThreads(
  inputs: readonly string[],
  flags: JoinFlags,
  cores = availableParallelism(),
): Promise<ThreadChoice> {
  const follows = sided(flags, "left", "follow") ?? sided(flags, "right", "follow");
  const areFiles = inputs.every((input) => input !== "-" && !input.includes("://") && !isLive(input));
  if (flags.mode === "streaming" || flags.processingTime || follows || !areFiles) return { threads: 1, isLarge: false };
  const files: string[] = [];
  for (const input of inputs) for (const file of (await filesIn(input)) ?? [input]) files.push(file);
  let bytes = 0;
  for (const file of files) bytes += (await sizeOfFile(file)).bytes;
  const worthHaving = Math.floor(bytes / BYTES_PER_THREAD);
  const room = Math.floor(cores / (isLight(files, bytes, flags) ? 2 : 1));
  return { threads: Math.max(1, Math.min(worthHaving, room, MOST_THREADS)), isLarge: worthHaving > 1 };
}
