import { parseArgs } from "node:util";
import { Failure } from "./failure.js";
import { FILE_WORKLOADS, type FileWorkload } from "./files/workloads.js";
import { type Scaling, type Workload, scalings, workloads } from "./workloads.js";

export interface Options {
  readonly workloads: readonly Workload[];
  readonly scalings: readonly Scaling[];
  readonly sections: readonly Section[];
  /** A folder with the nycflights13 files. */
  readonly flights: string | undefined;
  readonly fileWorkloads: readonly FileWorkload[];
  /** A folder in which the input files are kept for the next run. */
  readonly data: string | undefined;
  readonly seed: number;
  readonly records: number;
  readonly runs: number;
  readonly flink: boolean;
}

const SECTIONS = ["files", "threads", "start", "latency", "switched-off", "flights"] as const;
export type Section = (typeof SECTIONS)[number];

const SCALING = "scaling";
const NAMES = [
  ...workloads(1).map((workload) => workload.name),
  SCALING,
  ...SECTIONS,
  ...FILE_WORKLOADS.map(({ name }) => name),
];
const FLAGS = {
  records: { type: "string", default: "2000000" },
  runs: { type: "string", default: "3" },
  seed: { type: "string", default: "0" },
  data: { type: "string" },
  flights: { type: "string" },
  "no-flink": { type: "boolean", default: false },
} as const;

function wrongUsage(problem: string): Failure {
  const usage =
    "Usage: npm run bench -- [WORKLOAD...] [--records N] [--runs N] [--seed N] [--data DIR]  [--no-flink] [--flights DIR]";
  return new Failure(`${problem}\n${usage}\nWorkloads: ${NAMES.join(", ")}`, 2);
}

function count(flag: string, text: string, least = 1): number {
  const value = Number(text);
  if (!Number.isSafeInteger(value) || value < least)
    throw new Error(`${flag} takes a whole number from ${least} on, not "${text}".`);
  return value;
}

function read(args: string[]): Options {
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  const unknown = positionals.find((name) => !NAMES.includes(name));
  if (unknown !== undefined) throw new Error(`There is no workload named "${unknown}".`);
  if (positionals.includes("flights") && !values.flights) throw new Error("flights needs --flights DIR.");
  const names = positionals.length > 0 ? positionals : NAMES;
  const records = count("--records", values.records);
  const chosen = workloads(records).filter((workload) => names.includes(workload.name));
  const fileWorkloads = FILE_WORKLOADS.filter(({ name }) => names.includes(name) || names.includes("files"));
  return {
    fileWorkloads,
    data: values.data,
    seed: count("--seed", values.seed, 0),
    workloads: chosen,
    scalings: names.includes(SCALING) ? scalings(records) : [],
    sections: SECTIONS.filter((name) =>
      name === "files" ? fileWorkloads.length > 0 : names.includes(name) && (name !== "flights" || values.flights),
    ),
    flights: values.flights,
    records,
    runs: count("--runs", values.runs),
    flink: !values["no-flink"] && chosen.some((workload) => workload.peer === "flink"),
  };
}

export function parseOptions(args: string[]): Options {
  try {
    return read(args);
  } catch (error) {
    throw wrongUsage((error as Error).message);
  }
}
