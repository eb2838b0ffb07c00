import { existsSync } from "node:fs";
import { type FileHandle, mkdir, mkdtemp, open, rmdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { UsageError } from "../../util/errors.js";
import type { DeadLetter } from "../../contracts/dead-letter.js";
import type { Sink, SinkContext } from "../../contracts/sink.js";
import { toJson, toJsonOrDescription } from "../../util/json.js";
import { syncFolder } from "../../util/sync-folder.js";
import { pathOf } from "./input-files.js";
import { pieceFor } from "./output-file.js";
import { OwnTail, sizeOf } from "./own-tail.js";
import { tryTo } from "../../util/system-errors.js";
import { randomTag } from "../../util/random-tag.js";
import { topicSink } from "../kafka/by-url.js";
import { isKafkaUrl, topicToWrite } from "../kafka/url.js";

export type DeadLetterTarget = string | URL | ((letter: DeadLetter) => unknown) | Sink<DeadLetter>;

/** A new name in the default folder, without an extension. `id` tells apart the jobs that start in one second. */
export function defaultDeadLetterPath(id: string): string {
  return join("watersmeet-dead-letters", `${new Date().toISOString().slice(0, 19).replaceAll(":", "-")}-${id}`);
}

export function lineOf({ record, ...about }: DeadLetter): string {
  return `${toJson(about).slice(0, -1)},"record":${toJsonOrDescription(record)}}\n`;
}

/** Tries to write at the path, and leaves nothing behind. Permission bits alone don't tell, least of all for root. */
export async function checkWritable(path: string): Promise<void> {
  if (existsSync(path)) return (await open(path, "a")).close();
  let folder = dirname(path);
  while (!existsSync(folder)) folder = dirname(folder);
  await rmdir(await mkdtemp(join(folder, ".watersmeet-")));
}

/** How far the file had come. Checkpoints store it. */
interface PreparedDeadLetters {
  readonly file: string;
  readonly bytes: number;
  readonly hasLetters: boolean;
}

/**
 * The file is private to the user, made on first need and never emptied,
 * since a dead letter may be a record's only copy.
 * A job that resumes cuts off what it wrote after its checkpoint, for it will write that again.
 */
class DeadLetterFile implements Sink<DeadLetter, PreparedDeadLetters | undefined> {
  readonly canRewind = true;
  readonly location: Sink<DeadLetter>["location"];
  /** The path is set once the file has a dead letter in it. */
  path: string | undefined;
  private handle: FileHandle | undefined;
  private writing: Promise<void> = Promise.resolve();
  /** Set if the job takes checkpoints. */
  private tail: OwnTail | undefined;

  constructor(
    private target: string,
    private readonly isNamed: boolean,
    private readonly isLive: boolean,
  ) {
    this.location = isNamed ? { kind: "file", path: target } : undefined;
  }

  open({ checkpoints }: SinkContext<PreparedDeadLetters | undefined>): Promise<void> {
    this.tail = checkpoints && new OwnTail(checkpoints.dir);
    const restored = checkpoints?.restored;
    if (restored?.file && !this.isNamed) this.target = restored.file;
    return this.attempt(async () => {
      if (restored) await this.tail!.cutBack(restored.file, restored.bytes);
      if (restored?.hasLetters && restored.file === resolve(this.target)) this.path = this.target;
      if (this.isNamed || this.isLive) await checkWritable(this.target);
    });
  }

  async prepare(): Promise<PreparedDeadLetters | undefined> {
    if (!this.tail) return undefined;
    await this.attempt(async () => ((await this.handle?.stat())?.isFile() ? this.handle!.sync() : undefined));
    return { file: resolve(this.target), bytes: await sizeOf(this.target), hasLetters: this.path !== undefined };
  }

  write(deadLetters: readonly DeadLetter[]): Promise<void> {
    // A job that was stopped in mid-write still hands over its last dead letters.
    return (this.writing = this.writing.then(() => this.attempt(() => this.append(deadLetters))));
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.writing]);
    await this.handle?.close();
  }

  private async append(deadLetters: readonly DeadLetter[]): Promise<void> {
    if (!this.handle) {
      await mkdir(dirname(this.target), { recursive: true, mode: 0o700 });
      this.handle = await open(this.target, "a", 0o600);
      if (this.tail) await syncFolder(dirname(this.target));
    }
    this.path = this.target;
    const piece = await pieceFor(this.target, Buffer.from(deadLetters.map(lineOf).join("")));
    await this.tail?.willAppend(this.target, piece.length);
    await this.handle.appendFile(piece);
  }

  private attempt(run: () => Promise<void>): Promise<void> {
    return tryTo(`write dead letters to ${this.target} (--dead-letters or the deadLetters option moves them)`, run);
  }
}

/** `isLive` is true for a job that may run for long, which must not find out at its first bad record that it can't write. */
export function deadLetterSink(
  target: DeadLetterTarget | undefined,
  isLive: boolean,
): Sink<DeadLetter> & { path?: string } {
  if (target === undefined) {
    return new DeadLetterFile(`${defaultDeadLetterPath(randomTag())}.jsonl`, false, isLive);
  }
  if (isKafkaUrl(target)) return topicSink(topicToWrite(target));
  if (typeof target === "string" || target instanceof URL) return new DeadLetterFile(pathOf(target), true, isLive);
  if (typeof target === "function") {
    return {
      async write(deadLetters: readonly DeadLetter[]): Promise<void> {
        for (const letter of deadLetters) await target(letter);
      },
    };
  }
  if (typeof target?.write !== "function") throw new UsageError("deadLetters must be a path, a function or a sink.");
  return target;
}
