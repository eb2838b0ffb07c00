import { access } from "node:fs/promises";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { pathOf } from "../connectors/file/input-files.js";
import type { Ledger } from "../data/ledger.js";
import type { JobAddress } from "../threads/workers.js";
import { checkFunction } from "../util/arguments.js";
import { inJobFile, quoted, UsageError, WatersmeetError } from "../util/errors.js";
import { Environment, type EnvironmentOptions } from "./environment.js";
import type { ExecuteOptions } from "./streams.js";

export interface JobOptions extends EnvironmentOptions {
  /** How many threads run the job. 1 by default. */
  readonly parallelism?: number;
}

export interface JobDefinition {
  readonly build: (env: Environment, args: readonly string[]) => void | Promise<void>;
  readonly options: JobOptions;
}

export interface LoadOptions extends JobOptions {
  /** The arguments that the job's function receives. */
  readonly args?: readonly string[];
}

/** Options given here win over the job's own. */
export interface RunJobOptions extends LoadOptions, ExecuteOptions {}

/** For a module's default export. The function only describes the job, and must not run it. */
export function defineJob(build: JobDefinition["build"], options: JobOptions = {}): JobDefinition {
  return Object.freeze({ build: checkFunction(build, "defineJob()"), options });
}

async function importJob(path: string): Promise<JobDefinition> {
  await access(path).catch(() => {
    throw new WatersmeetError(`There is no job file ${quoted(path)}. Check the path.`);
  });
  const { createJiti } = await import("jiti");
  // The job gets this very library, wherever it lies. With a second copy, its BadRecord would not be ours.
  const watersmeet: unknown = await import(new URL("../index.js", import.meta.url).href);
  const kafka: unknown = await import(new URL("../connectors/kafka/index.js", import.meta.url).href);
  const virtualModules = { watersmeet, "watersmeet/kafka": kafka };
  // No cache, for it could fall in a temporary folder that other users can write to.
  const jiti = createJiti(import.meta.url, { interopDefault: false, fsCache: false, virtualModules });
  const module = await inJobFile(path, () => jiti.import<{ default?: Partial<JobDefinition> }>(resolve(path)));
  if (typeof module.default?.build !== "function") {
    throw new WatersmeetError(`${quoted(path)} is not a job. It must have: export default defineJob((env) => { ... })`);
  }
  return module.default as JobDefinition;
}

const MOST_THREADS = 256;

export function threadsFor(job: JobAddress, count: number | undefined): Environment["threads"] {
  if (count === undefined || (Number.isInteger(count) && count >= 1 && count <= MOST_THREADS)) return { job, count };
  throw new UsageError(`The parallelism must be a whole number from 1 to ${MOST_THREADS}.`);
}

export async function buildJob(address: JobAddress, options: JobOptions): Promise<Environment> {
  const { module, args, isBuiltIn } = address;
  const job = isBuiltIn ? ((await import(module)) as { default: JobDefinition }).default : await importJob(module);
  const given = (from: object): object =>
    Object.fromEntries(Object.entries(from).filter(([, value]) => value !== undefined));
  const { parallelism = 1, ...merged }: JobOptions = { ...job.options, ...given(options) };
  const checkpoints = merged.checkpoints && { ...job.options.checkpoints!, ...given(merged.checkpoints) };
  const env = new Environment({ ...merged, checkpoints });
  env.threads = threadsFor(address, parallelism);
  await inJobFile(module, () => job.build(env, args));
  return env;
}

/** Loads a job module, which may be TypeScript, and builds its plan. */
export function loadJob(module: string | URL, { args = [], ...options }: LoadOptions): Promise<Environment> {
  return buildJob(
    { module: String(module).startsWith("file:") ? fileURLToPath(module) : pathOf(module), args },
    options,
  );
}

/** Runs the job module at a file URL or path. */
export async function runJob(module: string | URL, { signal, ...options }: RunJobOptions = {}): Promise<Ledger> {
  return (await loadJob(module, options)).execute({ signal });
}
