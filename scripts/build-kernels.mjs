// Compiles each folder of kernels/ into one WebAssembly module in dist/kernels/. Name folders to compile only those.
import asc from "assemblyscript/asc";
import { readdirSync } from "node:fs";

const FLAGS = ["-O3", "--runtime", "stub", "--noAssert", "--enable", "simd", "--use", "abort="];
const all = readdirSync("kernels", { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? entry.name : []));

for (const name of process.argv.length > 2 ? process.argv.slice(2) : all) {
  const files = [`kernels/${name}/index.ts`, "--outFile", `dist/kernels/${name}.wasm`];
  const { error } = await asc.main([...files, ...FLAGS], { stderr: process.stderr });
  if (error) throw error;
}
