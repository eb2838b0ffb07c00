// Assembles the one WebAssembly module into dist/.
import { readFileSync, writeFileSync } from "node:fs";
import wabt from "wabt";

const path = "formats/mark-stops";
const module = (await wabt()).parseWat(`${path}.wat`, readFileSync(`src/${path}.wat`, "utf8"));
module.validate();
writeFileSync(`dist/${path}.wasm`, module.toBinary({}).buffer);
