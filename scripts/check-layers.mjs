// Holds the imports of src/ to one direction. A layer may import those named beside it, and all that they may.
import { cruise } from "dependency-cruiser";
import { readdirSync, readFileSync } from "node:fs";

const LAYERS = {
  util: [],
  time: ["kernels"],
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
  demo: ["api"],
  cli: [],
};

const reach = (layer) => [layer, ...LAYERS[layer].flatMap(reach)];
const layerOf = (path) => /^src\/([^/]+)\//.exec(path)?.[1];

/** The command is a client of the library, so it may import these and nothing else of it. */
const ENTRY_POINTS = Object.values(JSON.parse(readFileSync("package.json", "utf8")).exports).flatMap(
  (entry) => entry.default?.replace(/^\.\/dist(.*)\.js$/, "src$1.ts") ?? [],
);
const PACKAGES_OF_THE_COMMAND = ["commander", "log-update"];

function isAllowed(source, { module, resolved, coreModule }) {
  const layer = layerOf(source);
  if (!resolved.startsWith("src/")) return layer !== "cli" || coreModule || PACKAGES_OF_THE_COMMAND.includes(module);
  if (layer === "cli" && ENTRY_POINTS.includes(resolved)) return true;
  // A worker makes the sources and sinks again from the package's exports.
  if (layer === "worker" && resolved === "src/index.ts") return true;
  return !layer || reach(layer).includes(layerOf(resolved));
}

const { output } = await cruise(["src"], { tsPreCompilationDeps: true, doNotFollow: { path: "node_modules" } });
const modules = output.modules.filter(({ source }) => source.startsWith("src/"));
const faults = modules.flatMap(({ source, dependencies }) =>
  dependencies
    .filter((dependency) => dependency.circular || !isAllowed(source, dependency))
    .map(({ resolved, circular }) => `${source} imports ${resolved}${circular ? ", in a circle" : ""}`),
);
// With a compiler that it does not know, the cruiser reads nothing and finds no fault.
const files = readdirSync("src", { recursive: true }).filter((file) => file.endsWith(".ts")).length;
if (modules.length !== files) faults.push(`Read ${modules.length} of ${files} modules.`);
console.log(faults.join("\n") || `The imports of ${files} modules point one way.`);
process.exitCode = faults.length > 0 ? 1 : 0;
