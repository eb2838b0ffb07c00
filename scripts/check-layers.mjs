// Holds the imports of src/ to one direction. A layer may import those named beside it, and all that they may.
import { cruise } from "dependency-cruiser";
import { readdirSync } from "node:fs";

const LAYERS = {
  util: [],
  time: ["util"],
  data: ["time"],
  contracts: ["data"],
  plan: ["contracts"],
  planner: ["plan"],
  kernels: ["util"],
  storage: ["data"],
  state: ["storage", "contracts"],
  formats: ["contracts", "kernels", "storage"],
  checkpoints: ["storage"],
  transport: ["storage"],
  operators: ["plan", "state", "transport"],
  runtime: ["operators", "planner", "checkpoints"],
  connectors: ["formats", "checkpoints"],
  observe: ["runtime"],
  api: ["observe", "connectors", "threads"],
  threads: ["observe"],
  worker: ["api"],
  testing: ["api"],
  flink: ["api"],
  cli: ["flink"],
};

const reach = (layer) => [layer, ...LAYERS[layer].flatMap(reach)];
const layerOf = (path) => /^src\/([^/]+)\//.exec(path)?.[1];

const { output } = await cruise(["src"], { tsPreCompilationDeps: true, includeOnly: "^src/" });
const faults = output.modules.flatMap(({ source, dependencies }) =>
  dependencies
    .filter(
      ({ resolved, circular }) => circular || (layerOf(source) && !reach(layerOf(source)).includes(layerOf(resolved))),
    )
    .map(({ resolved, circular }) => `${source} imports ${resolved}${circular ? ", in a circle" : ""}`),
);
// With a compiler that it does not know, the cruiser reads nothing and finds no fault.
const files = readdirSync("src", { recursive: true }).filter((file) => file.endsWith(".ts")).length;
if (output.modules.length !== files) faults.push(`Read ${output.modules.length} of ${files} modules.`);
console.log(faults.join("\n") || `The imports of ${files} modules point one way.`);
process.exitCode = faults.length > 0 ? 1 : 0;
