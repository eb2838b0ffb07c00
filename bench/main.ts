// The benchmark's entry point. Results go to standard output and progress to standard error.
import os from "node:os";
import { Failure } from "./failure.js";
import { flightsSection } from "./files/flights.js";
import { filesSection, startSection, threadsSection } from "./files/sections.js";
import { prepareFlink } from "./flink.js";
import { latencySection } from "./latency.js";
import { type Options, parseOptions, type Section } from "./options.js";
import { measureScaling, measureWorkloads } from "./runner.js";
import { switchedOffSection } from "./switched-off.js";
import { tables } from "./tables.js";

const SECTIONS: Record<Section, (options: Options) => string> = {
  files: filesSection,

  threads: threadsSection,
  start: startSection,
  latency: latencySection,
  "switched-off": switchedOffSection,
  flights: flightsSection,
};

function describe({ records, runs }: Options, flink: string | undefined): string {
  return [
    `${os.availableParallelism()} cores of ${os.cpus()[0]?.model ?? os.arch()}, ${os.type()}`,
    `Watersmeet on one thread unless a table says otherwise, Node ${process.versions.node}`,
    ...(flink === undefined ? [] : [flink]),
    `${records.toLocaleString("en-US")} records a side, median of ${runs} after a warm-up`,
    "M/s is million input records a second, both sides counted. MiB is the process's peak resident memory.",
  ].join("\n");
}

function main(options: Options): void {
  const flink = options.flink ? prepareFlink() : undefined;
  const results = measureWorkloads(options);
  const scalings = options.scalings.map((scaling) => measureScaling(scaling, options.runs));
  console.log([describe(options, flink), ...tables(results, scalings)].join("\n\n"));
  for (const section of options.sections) console.log(`\n${SECTIONS[section](options)}`);

  const disagreements = [...results, ...scalings.flatMap(({ small, large }) => [small, large])]
    .filter(({ disagreement }) => disagreement !== undefined)
    .map(({ workload, disagreement }) => `The answers to ${workload.name} differ: ${disagreement}.`);
  if (disagreements.length > 0) throw new Failure(disagreements.join("\n"));
}

try {
  main(parseOptions(process.argv.slice(2)));
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  console.error(error.message);
  process.exitCode = error.exitCode;
}
