// The files of a folder or glob. A listing is complete and has each file once, or else it fails.
import { accessSync, constants, type Dirent, readdirSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import type { GlobOptions } from "tinyglobby";
import { extensionOf } from "../../formats/text-readers.js";
import { codeOf, printable, WatersmeetError } from "../../util/errors.js";
import { cannot } from "../../util/system-errors.js";
import { statusIfAny } from "./file-bytes.js";
import { partitionFoldersOf, refuseTables, refuseUnfinished, UNFINISHED } from "./folder-markers.js";
import { identityOfFile, realPathOf } from "./identity.js";

export const DEAD_LETTER_FOLDER = "watersmeet-dead-letters";

const SKIPPED_IN_FOLDER = ["lost+found", DEAD_LETTER_FOLDER];
/** A glob skips these, unless it names them. */
const SKIPPED_IN_GLOB = ["_temporary", DEAD_LETTER_FOLDER];

type Entry = Pick<Dirent, "name" | "isFile" | "isDirectory" | "isSymbolicLink">;

function entry(name: string, isFolder: boolean): Entry {
  return { name, isFile: () => !isFolder, isDirectory: () => isFolder, isSymbolicLink: () => false };
}

/** An underscore starts the markers and drafts of the tools that write such folders, but also a partition such as `_day=1`. */
function isSkippedInFolder(found: Entry): boolean {
  const { name } = found;
  return SKIPPED_IN_FOLDER.includes(name) || (name.startsWith("_") && !(found.isDirectory() && name.includes("=")));
}

/** On Windows a backslash separates folders, where a glob would take it for an escape. */
export function patternOf(path: string, separator: string = sep): string {
  return separator === "\\" ? path.replaceAll("\\", "/") : path;
}

/** Reads folders for the glob library, which would itself pass over all that it cannot read, and follow links twice. */
class Crawl {
  /** Absolute paths, with the failure if one could not be read. */
  readonly folders = new Map<string, unknown>();
  /** What each folder that could be read has in it. */
  readonly names = new Map<string, readonly string[]>();
  readonly links = new Set<string>();
  readonly skippedFiles: string[] = [];
  /** Files that are still being copied, whether or not the pattern wants them. */
  readonly unfinished: string[] = [];
  private readonly realPaths = new Map<string, string>();

  /** `planned` are the real paths of files to list as if they existed. */
  constructor(private readonly planned: readonly string[]) {}

  entriesOf(folder: string, isSkipped: (found: Entry) => boolean): Entry[] {
    const entries = this.allEntriesOf(folder);
    for (const found of entries.filter((each) => each.isFile())) {
      if (isSkipped(found)) this.skippedFiles.push(join(folder, found.name));
      else if (UNFINISHED.test(found.name)) this.unfinished.push(join(folder, found.name));
    }
    return entries.filter((found) => !isSkipped(found));
  }

  isBehindLink(path: string): boolean {
    return this.links.has(path) || (dirname(path) !== path && this.isBehindLink(dirname(path)));
  }

  /** Below a folder that has been read, only a link needs the disk. */
  realPathOf(path: string): string {
    const above = this.links.has(path) ? undefined : this.realPaths.get(dirname(path));
    return above === undefined ? realPathOf(path) : join(above, basename(path));
  }

  private allEntriesOf(folder: string): Entry[] {
    if (this.planned.length > 0) this.realPaths.set(folder, this.realPathOf(folder));
    const start = join(this.realPaths.get(folder) ?? "", sep);
    const planned = this.planned
      .filter((path) => path.startsWith(start))
      .map((path) => path.slice(start.length).split(sep))
      .map(([name, ...rest]) => entry(name, rest.length > 0));
    try {
      this.folders.set(folder, undefined);
      const entries = readdirSync(folder, { withFileTypes: true }).flatMap((found) => this.resolved(folder, found));
      this.names.set(
        folder,
        entries.map(({ name }) => name),
      );
      return [...entries, ...planned];
    } catch (error) {
      this.folders.set(folder, error);
      return planned;
    }
  }

  private resolved(folder: string, found: Dirent): Entry[] {
    const { name } = found;
    if (!found.isSymbolicLink()) return [entry(name, found.isDirectory())];
    const path = join(folder, name);
    this.links.add(path);
    const target = statusIfAny(path);
    // A dangling link may have stood for a file or for a folder, and fails later if the pattern wants either.
    if (!target) return [entry(name, false), entry(name, true)];
    if (!target.isDirectory()) return [entry(name, false)];
    const real = realPathOf(path);
    const isCycle = (above: string): boolean =>
      realPathOf(above) === real || (dirname(above) !== above && isCycle(dirname(above)));
    return isCycle(folder) ? [] : [entry(name, true)];
  }
}

/** Whether text has a wildcard or a list. A path that exists is still no glob. */
export function isGlob(path: string): boolean {
  return /[*?[{]/.test(path);
}

/** Undefined if the path is neither a folder nor a glob. */
async function matchesOf(path: string, crawl: Crawl): Promise<string[] | undefined> {
  const status = statusIfAny(path);
  if (status ? !status.isDirectory() : !isGlob(path)) return undefined;
  const { glob } = await import("tinyglobby");
  const isSkipped = status
    ? isSkippedInFolder
    : ({ name }: Entry) => SKIPPED_IN_GLOB.includes(name) && !path.includes(name);
  const readdir = (folder: string, _options: unknown, done: (error: null, entries: Entry[]) => void): void =>
    void setImmediate(() => done(null, crawl.entriesOf(resolve(folder), isSkipped)));
  const options = { fs: { readdir } as unknown as GlobOptions["fs"], expandDirectories: false };
  if (status) return (await glob("**/*", { ...options, cwd: path })).map((file) => join(path, file));
  return glob(patternOf(path), options);
}

/** Those of the files that the folder or glob would list once they have been written. */
export async function wouldList(path: string, files: readonly string[]): Promise<string[]> {
  if (files.length === 0) return [];
  const crawl = new Crawl(files.map(realPathOf));
  const found = new Set((await matchesOf(path, crawl))?.map((file) => crawl.realPathOf(resolve(file))));
  return files.filter((file) => found.has(realPathOf(file)));
}

/**
 * Of several names for one file it keeps the one without a link, which stays when a link such as `latest` moves on.
 * Names with other partition values give other rows, and are all kept.
 */
function eachOnce(files: readonly string[], crawl: Crawl): string[] {
  const byIdentity = new Map<string, string[]>();
  const adds = (file: string, other: string): boolean =>
    partitionFoldersOf(file).some((folder) => !partitionFoldersOf(other).includes(folder));
  const isLinked = (file: string): boolean => crawl.isBehindLink(resolve(file));
  for (const file of files) {
    try {
      accessSync(file, constants.R_OK);
    } catch (error) {
      throw unreadable(file, error, crawl);
    }
    const identity = identityOfFile(file);
    if (!identity)
      throw new WatersmeetError(`${printable(file)} is a pipe or a device. Give a glob that leaves it out.`);
    const others = byIdentity.get(identity) ?? [];
    const isBetter = (other: string): boolean =>
      adds(file, other) || (!adds(other, file) && isLinked(other) && !isLinked(file));
    if (others.every(isBetter)) byIdentity.set(identity, [...others.filter((other) => adds(other, file)), file]);
  }
  const kept = new Set([...byIdentity.values()].flat());
  return files.filter((file) => kept.has(file));
}

function unreadable(path: string, error: unknown, { links }: Crawl): WatersmeetError {
  if (codeOf(error) !== "ENOENT" || !links.has(resolve(path))) return cannot(`read ${path}`, error);
  return new WatersmeetError(`${printable(path)} is a link to something that is missing. Mend or remove the link.`);
}

/** The files that a pattern such as `{jan,feb}.csv` names one by one, without a wildcard. */
function namedFiles(pattern: string): string[] {
  const [list, choices] = /\{([^{}]*,[^{}]*)\}/.exec(pattern) ?? [];
  if (list) return choices!.split(",").flatMap((choice) => namedFiles(pattern.replace(list, () => choice)));
  return /[*?[{(\\]/.test(pattern) ? [] : [pattern];
}

/** A marker such as `_SUCCESS` has no ending, so a skipped file with the ending of the data may well be data. */
function skippedDataNotice(folder: string, skipped: readonly string[], files: readonly string[]): string | undefined {
  const endings = new Set(files.map(extensionOf).filter(Boolean));
  const [first, ...others] = skipped.filter((file) => endings.has(extensionOf(file))).sort();
  if (!first) return undefined;
  const more = others.length > 0 ? `, as are ${others.length} more` : "";
  return (
    `${printable(join(folder, relative(folder, first)))} is skipped because its name starts with an underscore${more}. ` +
    "If it has data, rename it or give a glob."
  );
}

/** In natural order, or undefined if the path is neither a folder nor a glob. */
export async function filesIn(path: string, notify?: (notice: string) => void): Promise<string[] | undefined> {
  const crawl = new Crawl([]);
  const found = await matchesOf(path, crawl);
  if (!found) return undefined;
  const missing = statusIfAny(path) ? undefined : namedFiles(patternOf(path)).find((file) => !statusIfAny(file));
  if (missing) throw new WatersmeetError(`${printable(path)} names ${printable(missing)}, which is missing.`);
  // The library also looks into a folder that has a matching name, though no file in it could match.
  const depthOf = (name: string): number => resolve(name).split(sep).length;
  const fileDepth = statusIfAny(path) || path.includes("**") ? Infinity : depthOf(path);
  const folders = [...crawl.folders].filter(([folder]) => depthOf(folder) < fileDepth);
  for (const [folder, failure] of folders) if (failure) throw unreadable(folder, failure, crawl);
  const files = eachOnce(found.sort(new Intl.Collator("en", { numeric: true }).compare), crawl);
  const searched = new Map(folders.map(([folder]) => [folder, crawl.names.get(folder)!]));
  refuseTables(files, searched);
  refuseUnfinished(files, searched);
  const awaited = await wouldList(
    path,
    crawl.unfinished.map((file) => file.replace(UNFINISHED, "")),
  );
  const copy =
    files.find((file) => UNFINISHED.test(file)) ??
    crawl.unfinished.find((file) => awaited.includes(file.replace(UNFINISHED, "")));
  if (copy) throw new WatersmeetError(`${printable(copy)} is a copy that has not finished. Wait for it, or remove it.`);
  if (files.length === 0) throw new WatersmeetError(`There are no files in ${printable(path)}. Check the path.`);
  const notice = statusIfAny(path) && skippedDataNotice(path, crawl.skippedFiles, files);
  if (notice) notify?.(notice);
  return files;
}
