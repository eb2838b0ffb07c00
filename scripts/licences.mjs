import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const LICENCES_NOTE = "/*! The licences of the bundled libraries are in licences.txt. */";

/** Writes the licence of each library that went into a bundle beside it. */
export function writeLicences(inputs, outdir) {
  const folders = inputs.flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path.replaceAll("\\", "/")) ?? [],
  );
  const notices = [...new Set(folders)]
    .sort((a, b) => (a < b ? -1 : 1))
    .map((folder) => {
      const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
      const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
      return `${name} ${version}\n\n${readFileSync(join(folder, file), "utf8").trim()}\n`;
    });
  writeFileSync(join(outdir, "licences.txt"), notices.join(`\n${"-".repeat(80)}\n\n`));
}
