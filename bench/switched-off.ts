// What explaining, the inspector and monitoring cost a job that asks for none of them. That is far below the noise
// between two timed runs, so it is counted in the samples of a profile. That misses the checks for an absent watcher.
import { readFileSync } from "node:fs";
import type { Profiler } from "node:inspector";
import { join } from "node:path";
import { runScript } from "./child.js";
import { Failure } from "./failure.js";
import { inTempFolder } from "./files/process.js";
import { taskFor } from "./measurement.js";
import type { Options } from "./options.js";
import { table, whole } from "./tables.js";
import { watched, type Workload } from "./workloads.js";

/** The methods of a StepWatcher, which is all that watches such a job. */
const WATCHING = /\/dist\/\S* (?:wantsMore|arriving|late)$/;
const ENGINE = /\/dist\//;
const GENERATOR = /\/records\.js /;

/** Counts the samples that have a matching frame anywhere on their stack. A frame is its file and its function. */
function samplesIn({ nodes, samples = [] }: Profiler.Profile, frame: RegExp): number {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const within = new Set(
    nodes.filter(({ callFrame }) => frame.test(`${callFrame.url} ${callFrame.functionName}`)).map(({ id }) => id),
  );
  for (const id of within) for (const child of byId.get(id)!.children ?? []) within.add(child);
  return samples.filter((id) => within.has(id)).length;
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
  const rows = watched(records).map((workload) => {
    const taken = profile(workload, runs);
    const all = samplesIn(taken, ENGINE) - samplesIn(taken, GENERATOR);
    return { name: workload.name, all, watching: samplesIn(taken, WATCHING) };
  });
  if (rows.every(({ watching }) => watching === 0)) throw new Failure("The profiles show no code that watches.");
  return table(rows, [
    ["With no watching asked for", ({ name }) => name],
    ["Samples in the engine", ({ all }) => whole(all)],
    ["In the code that watches", ({ all, watching }) => `${((100 * watching) / all).toFixed(2)}%`],
  ]);
}
