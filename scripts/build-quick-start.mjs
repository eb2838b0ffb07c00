// Bundles `watersmeet join` into dist/quick/. Node takes longer over its 200 modules than over a small join.
// That folder is as deep as the modules' own, so what they find through import.meta.url is still there.
// V8 folds a constant only within its own module. So the engine is one chunk, made by a bundler that keeps `const`.
import { readFileSync } from "node:fs";
import { build } from "rolldown";
import { LICENCES_NOTE, writeLicences } from "./licences.mjs";

const dir = "dist/quick";
/** Those that every join loads. */
const BUNDLED = ["commander", "lossless-json", "@exodus/bytes"];
const ENTRIES = {
  program: "dist/cli/program.js",
  worker: "dist/worker/worker.js",
};

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const engine = {
  name: "engine",
  tags: ["$initial"],
  test: (id) => !Object.values(ENTRIES).some((entry) => id.replaceAll("\\", "/").endsWith(entry)),
};
const { output } = await build({
  input: ENTRIES,
  external: Object.keys({ ...dependencies, ...peerDependencies })
    .filter((name) => !BUNDLED.includes(name))
    .map((name) => new RegExp(`^${name}(?:/|$)`)),
  platform: "node",
  preserveEntrySignatures: "allow-extension",
  output: {
    dir,
    cleanDir: true,
    minify: { compress: false, mangle: false },
    comments: { jsdoc: false },
    postBanner: LICENCES_NOTE,
    codeSplitting: { groups: [engine] },
  },
});
// A helper thread must start quickly too, so it gets a bundle with only the little that it needs.
await build({
  input: "dist/connectors/file/scan-worker.js",
  platform: "node",
  output: { file: `${dir}/scan-worker.js`, comments: { jsdoc: false } },
});
writeLicences(
  output.flatMap(({ moduleIds = [] }) => moduleIds),
  dir,
);
