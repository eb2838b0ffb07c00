// Compiles each folder of kernels/ into one WebAssembly module in dist/kernels/. Name folders to compile only those.
import asc from "assemblyscript/asc";
import binaryen from "assemblyscript/binaryen";
import { existsSync, readdirSync } from "node:fs";

const FLAGS = ["-O3", "--runtime", "stub", "--noAssert", "--enable", "simd", "--use", "abort="];
const all = readdirSync("kernels", { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? entry.name : []));

/** V8 does not inline one WebAssembly function into another, and the compiler by itself inlines only tiny ones. */
const inlineFreely = {
  afterCompile(module) {
    binaryen.setOptimizeLevel(3);
    binaryen.setShrinkLevel(0);
    binaryen.setAllowInliningFunctionsWithLoops(true);
    binaryen.setFlexibleInlineMaxSize(400);
    module.optimize();
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : all) {
  const files = [`kernels/${name}/index.ts`, "--outFile", `dist/kernels/${name}.wasm`];
  if (existsSync(`kernels/${name}/asconfig.json`)) files.push("--config", `kernels/${name}/asconfig.json`);
  const { error } = await asc.main([...files, ...FLAGS], { stderr: process.stderr, transforms: [inlineFreely] });
  if (error) throw error;
}
