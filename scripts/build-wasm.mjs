// Assembles the WebAssembly modules into dist/.
import { readFileSync, writeFileSync } from "node:fs";
import wabt from "wabt";

const { parseWat } = await wabt();
for (const path of ["formats/mark-stops", "formats/csv-simple-rows"]) {
  const module = parseWat(`${path}.wat`, readFileSync(`src/${path}.wat`, "utf8"));
  module.validate();
  writeFileSync(`dist/${path}.wasm`, module.toBinary({}).buffer);
}
