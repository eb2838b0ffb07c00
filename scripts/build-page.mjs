// Bundles the inspector's page into dist/page/, with the licence of each library that went in.
import { build } from "esbuild";
import { LICENCES_NOTE, writeLicences } from "./licences.mjs";

const outdir = "dist/page";

const { metafile } = await build({
  entryPoints: ["main.tsx", "main.css", "index.html", "icon.svg"].map((name) => `inspector/${name}`),
  loader: { ".html": "copy", ".svg": "copy" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  metafile: true,
  banner: { js: LICENCES_NOTE },
});
writeLicences(Object.keys(metafile.inputs), outdir);
