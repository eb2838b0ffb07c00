import { open } from "node:fs/promises";

/** Makes the names in a folder last through a power cut. Windows cannot open a folder, and needs no such step. */
export async function syncFolder(dir: string): Promise<void> {
  if (process.platform === "win32") return;
  const handle = await open(dir, "r");
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}
