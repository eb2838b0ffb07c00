import { parseArgs } from "node:util";
import { Failure } from "./failure.js";
import { type Scaling, type Workload, scalings, workloads } from "./workloads.js";

export interface Options {
  readonly workloads: readonly Workload[];
  readonly scalings: readonly Scaling[];
  readonly sections: readonly Section[];
  /** A folder with the nycflights13 files. */
  readonly flights: string | undefined;
  readonly records: number;
  readonly runs: number;
  readonly flink: boolean;
}

const SECTIONS = ["files", "beyond-memory", "threads", "start", "latency", "switched-off", "flights"] as const;
export type Section = (typeof SECTIONS)[number];

const SCALING = "scaling";
const NAMES = [...workloads(1).map((workload) => workload.name), SCALING, ...SECTIONS];
const FLAGS = {
  records: { type: "string", default: "2000000" },
  runs: { type: "string", default: "3" },
  flights: { type: "string" },
  "no-flink": { type: "boolean", default: false },
} as const;

function wrongUsage(problem: string): Failure {
  const usage = "Usage: npm run bench -- [WORKLOAD...] [--records N] [--runs N] [--no-flink] [--flights DIR]";
  return new Failure(`${problem}\n${usage}\nWorkloads: ${NAMES.join(", ")}`, 2);
}

function count(flag: string, text: string): number {
  const value = Number(text);
  if (!Number.isSafeInteger(value) || value < 1)
    throw new Error(`${flag} takes a whole number above 0, not "${text}".`);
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
  return {
    workloads: chosen,
    scalings: names.includes(SCALING) ? scalings(records) : [],
    sections: SECTIONS.filter((name) => names.includes(name) && (name !== "flights" || values.flights)),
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
