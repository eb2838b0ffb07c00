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
      const files = readdirSync(folder).filter((entry) => /^(?:licen[cs]e|notice)/i.test(entry));
      if (files.length === 0) throw new Error(`${name} has no licence file, so it must not be bundled.`);
      const texts = files.map((file) => readFileSync(join(folder, file), "utf8").trim());
      return `${name} ${version}\n\n${texts.join("\n\n")}\n`;
    });
  writeFileSync(join(outdir, "licences.txt"), notices.join(`\n${"-".repeat(80)}\n\n`));
}
