import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Reply } from "../monitoring/http.js";

const TYPES: ReadonlyMap<string, string> = new Map([
  ["index.html", "text/html; charset=utf-8"],
  ["main.js", "text/javascript; charset=utf-8"],
  ["main.css", "text/css; charset=utf-8"],
  ["icon.svg", "image/svg+xml"],
  ["licences.txt", "text/plain; charset=utf-8"],
]);

/** Found through the package, so it holds wherever in dist/ this code lies. scripts/build-page.mjs fills it. */
function pageFolder(): string {
  return join(dirname(createRequire(import.meta.url).resolve("watersmeet/package.json")), "dist", "page");
}

export async function pageFile(name: string): Promise<Reply | undefined> {
  const type = TYPES.get(name);
  return type === undefined ? undefined : { type, body: await readFile(join(pageFolder(), name)) };
}
