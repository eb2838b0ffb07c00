import { fileURLToPath } from "node:url";

/** A path in the installed package. This module and its bundled copy both lie two folders below the root. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
