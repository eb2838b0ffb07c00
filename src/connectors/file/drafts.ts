// A draft is a hidden file beside the one that it will replace, since a rename cannot cross file systems.
import { readdir, rm } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { codeOf } from "../../util/errors.js";
import { randomTag } from "../../util/random-tag.js";

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** A job with checkpoints must find its draft again, so it gives a `stableId`. */
export function draftFor(target: string, stableId?: string): string {
  const name = stableId ?? `${crc32(hostname())}-${process.pid}-${randomTag()}`;
  return join(dirname(target), `.${basename(target)}.${name}.tmp`);
}

/** Removes the drafts of this file that a process on this machine left when it was killed. */
export async function removeDeadDrafts(target: string): Promise<void> {
  const start = `.${basename(target)}.${crc32(hostname())}-`;
  for (const file of await readdir(dirname(target))) {
    const [, pid] = (file.startsWith(start) && /^(\d+)-[\da-f]{8}\.tmp$/.exec(file.slice(start.length))) || [];
    if (pid && !isRunning(Number(pid))) await rm(join(dirname(target), file), { force: true });
  }
}
