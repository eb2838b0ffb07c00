// Tells when two paths are one file.
import { type BigIntStats, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf } from "../../util/errors.js";
import { statusIfAny } from "./file-bytes.js";

/** The path without links, also of a file that is yet to be made. A `..` leaves the folder that a link has led to. */
export function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || dirname(path) === path) return resolve(path);
  }
  const folder = realPathOf(dirname(path));
  const full = join(folder, basename(path));
  try {
    // Writing to a dangling link makes the file that it names.
    return realPathOf(resolve(folder, readlinkSync(full)));
  } catch {
    return full;
  }
}

/** Writing makes a path's missing folders, after which one such as `new/../old.csv` names a file that exists now. */
export function statusOnceWritten(file: string | number): BigIntStats | undefined {
  return statusIfAny(file) ?? (typeof file === "string" ? statusIfAny(realPathOf(file)) : undefined);
}

/** The same for every name of one file or folder, links included. Devices and pipes may be shared, and have none. */
export function identityOfFile(file: string | number): string | undefined {
  const status = statusOnceWritten(file);
  if (status && !status.isFile() && !status.isDirectory()) return undefined;
  // Some network file systems give every file the number 0.
  if (status?.ino) return `${status.dev}:${status.ino}`;
  return typeof file === "string" ? realPathOf(file) : undefined;
}
