// Assembles the WebAssembly modules into dist/.
import { readFileSync, writeFileSync } from "node:fs";
import wabt from "wabt";

const assembler = await wabt();
for (const path of ["kernels/structural-index", "kernels/csv-simple-rows"]) {
  const module = assembler.parseWat(`${path}.wat`, readFileSync(`src/${path}.wat`, "utf8"));
  module.validate();
  writeFileSync(`dist/${path}.wasm`, module.toBinary({}).buffer);
}
