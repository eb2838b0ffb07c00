import { fileURLToPath } from "node:url";

/** A path in the installed package. The chunk that holds this module lies two folders below the root, as its source does. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
