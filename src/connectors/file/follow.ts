import { open, stat } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { printable, WatersmeetError } from "../../util/errors.js";
import type { ReadContext } from "../../contracts/source.js";
import { CHUNK_BYTES } from "./document.js";
import type { EndForNow } from "./document-parts.js";

// Watching for changes is unreliable on network and container file systems.
const POLL_MS = 50;

/** A file's bytes, and then what is appended to it, for ever. */
export async function* followFile(
  path: string,
  { signal, setCaughtUp }: ReadContext,
  endForNow: EndForNow,
): AsyncGenerator<Buffer> {
  const handle = await open(path);
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  try {
    const { ino } = await handle.stat();
    setCaughtUp(false);
    for (let offset = 0; ;) {
      // The stat comes before the read, so that the last lines of a file that was rotated away are not missed.
      const now = await stat(path).catch(() => undefined);
      const { bytesRead } = await handle.read(buffer, 0, buffer.length, offset);
      if (bytesRead === buffer.length) setCaughtUp(false);
      if (bytesRead > 0) yield Buffer.from(buffer.subarray(0, bytesRead));
      else if (now?.ino !== ino || now.size < offset) {
        throw new WatersmeetError(
          `${printable(path)} was replaced or cut short while it was followed. Only append to it.`,
        );
      } else {
        endForNow.check?.();
        setCaughtUp(true);
        await setTimeout(POLL_MS, undefined, { signal });
      }
      offset += bytesRead;
    }
  } finally {
    await handle.close();
  }
}
