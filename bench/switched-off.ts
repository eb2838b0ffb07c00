// What explaining, the inspector and monitoring cost a job that asks for none of them. That is far below the noise
// between two timed runs, so it is counted in the samples of a profile.
import { readFileSync } from "node:fs";
import type { Profiler } from "node:inspector";
import { join } from "node:path";
import { runScript } from "./child.js";
import { inTempFolder } from "./files/process.js";
import { taskFor } from "./measurement.js";
import type { Options } from "./options.js";
import { table, whole } from "./tables.js";
import { watched, type Workload } from "./workloads.js";

const WATCHING = /\/dist\/(?:explain|inspector|monitoring)\//;

/** Counts the samples with such code anywhere on their stack. */
function samplesOf({ nodes, samples = [] }: Profiler.Profile): { all: number; watching: number } {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const watching = new Set(nodes.filter(({ callFrame }) => WATCHING.test(callFrame.url)).map(({ id }) => id));
  for (const id of watching) for (const child of byId.get(id)!.children ?? []) watching.add(child);
  return { all: samples.length, watching: samples.filter((id) => watching.has(id)).length };
}

function profile(workload: Workload, runs: number): Profiler.Profile {
  console.error(`${workload.name}, under the profiler`);
  return inTempFolder((folder) => {
    const flags = ["--cpu-prof", `--cpu-prof-dir=${folder}`, "--cpu-prof-name=profile.json"];
    runScript("watersmeet-child.js", taskFor(workload, runs), flags);
    return JSON.parse(readFileSync(join(folder, "profile.json"), "utf8")) as Profiler.Profile;
  });
}

export function switchedOffSection({ records, runs }: Options): string {
  const rows = watched(records).map((workload) => ({ name: workload.name, ...samplesOf(profile(workload, runs)) }));
  return table(rows, [
    ["With no watching asked for", ({ name }) => name],
    ["Samples", ({ all }) => whole(all)],
    ["In the code that watches", ({ all, watching }) => `${((100 * watching) / all).toFixed(2)}%`],
  ]);
}
