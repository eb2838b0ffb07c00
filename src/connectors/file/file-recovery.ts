import { existsSync } from "node:fs";
import { copyFile, open, readdir, rename, rm, truncate } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { printable, WatersmeetError } from "../../util/errors.js";
import { syncFolder } from "../../util/sync-folder.js";

const TAIL_BYTES = 4096;

/** How far a file had come. Checkpoints store it. */
export interface FileState {
  readonly bytes: number;
  /** The CRC of the file's last TAIL_BYTES. */
  readonly checksum: number;
  /** Goes up with a rewrite. */
  readonly version: number;
}

async function tailChecksum(file: string, bytes: number): Promise<number | undefined> {
  if (bytes === 0) return 0;
  if (!existsSync(file)) return undefined;
  const tail = Buffer.alloc(Math.min(bytes, TAIL_BYTES));
  const handle = await open(file);
  const { bytesRead } = await handle.read(tail, 0, tail.length, bytes - tail.length).finally(() => handle.close());
  return bytesRead === tail.length ? crc32(tail) : undefined;
}

async function copyDurably(from: string, to: string): Promise<void> {
  await copyFile(from, to);
  const handle = await open(to, "r+");
  await handle.sync().finally(() => handle.close());
}

/**
 * Brings an output file back to a checkpoint. Mostly that only cuts off its end. A rewrite changes bytes that the
 * checkpoint counts on, so the version before it is kept in the checkpoint folder.
 */
export class FileRecovery {
  private version: number;
  /** The version at the last checkpoint. A job may fall back to the checkpoint before its newest. */
  private savedVersion: number;

  constructor(
    private readonly dir: string,
    restored: FileState | undefined,
  ) {
    this.version = this.savedVersion = restored?.version ?? 0;
  }

  async stateOf(file: string, bytes: number): Promise<FileState> {
    return { bytes, checksum: (await tailChecksum(file, bytes))!, version: this.version };
  }

  async cutBack(file: string, { bytes, checksum, version }: FileState): Promise<void> {
    const kept = join(this.dir, String(version));
    if (existsSync(kept)) await copyDurably(kept, file);
    if ((await tailChecksum(file, bytes)) !== checksum) {
      throw new WatersmeetError(
        `${printable(file)} is missing, shorter or other than at the checkpoint. ` +
          "Put it back, or remove the checkpoint folder to start afresh.",
      );
    }
    // The file is that version again and will grow, so the copy must never be brought back a second time.
    await this.dropCopies((other) => !(other < version));
    if (existsSync(file)) await truncate(file, bytes);
  }

  async beforeRewrite(file: string): Promise<void> {
    if (this.version !== this.savedVersion) return;
    await copyDurably(file, join(this.dir, "copying"));
    await rename(join(this.dir, "copying"), join(this.dir, String(this.version++)));
    await syncFolder(this.dir);
  }

  async committed({ version }: FileState): Promise<void> {
    await this.dropCopies((other) => other < this.savedVersion);
    this.savedVersion = version;
  }

  private async dropCopies(isUnneeded: (version: number) => boolean): Promise<void> {
    const unneeded = (await readdir(this.dir)).filter((name) => isUnneeded(Number(name)));
    for (const name of unneeded) await rm(join(this.dir, name));
    if (unneeded.length > 0) await syncFolder(this.dir);
  }
}
