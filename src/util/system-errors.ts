import { codeOf, messageOf, printable, WatersmeetError } from "./errors.js";

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file or folder. Check the path",
  ENOTDIR: "a part of its path is not a folder. Check the path",
  EISDIR: "it is a folder. Name a file",
  EEXIST: "a file is in the place of the folder. Check the path",
  EACCES: "permission is denied. Check its owner and mode",
  EROFS: "the file system is read-only. Choose another place",
  ENOSPC: "the disk is full. Free some space",
  EMFILE: "too many files are open. Raise the limit with ulimit -n",
  ENOTFOUND: "the host is unknown. Check its name",
  ECONNRESET: "the other end broke the connection",
  Z_BUF_ERROR: "its gzip data has been cut short. Fetch the file again",
  Z_DATA_ERROR: "its gzip data is damaged. Fetch the file again",
};

/** Turns a failed system call into one line. `action` reads like "read orders.csv". */
export function cannot(action: string, error: unknown): WatersmeetError {
  if (error instanceof WatersmeetError) return error;
  const cause = CAUSES[codeOf(error) ?? ""] ?? messageOf(error);
  return new WatersmeetError(printable(`Cannot ${action}: ${cause}.`), { cause: error });
}

export async function tryTo<T>(action: string, run: () => Promise<T>): Promise<T> {
  try {
    return await run();
  } catch (error) {
    throw cannot(action, error);
  }
}
