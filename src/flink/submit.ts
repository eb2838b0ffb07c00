// From a built job to one that runs on a cluster.
import { randomBytes } from "node:crypto";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { CheckpointOptions, Environment, EnvironmentOptions } from "../api/environment.js";
import { DEFAULT_FOLDER } from "../connectors/file/dead-letters.js";
import { pathOf } from "../connectors/file/input-files.js";
import type { Sink } from "../contracts/sink.js";
import { printable, UsageError } from "../util/errors.js";
import { packageFile } from "../util/package-files.js";
import { bridgePlanOf, topicsIn } from "./bridge-plan.js";
import { bundleJob } from "./bundle.js";
import { checkpointFolderIn, type Configuration, configurationOf } from "./configuration.js";
import { holdsSecret, kafkaVariables } from "./kafka-settings.js";
import type { Launch, LettersPlace } from "./launch.js";
import { flinkPath, isUrl } from "./paths.js";
import { checkBridge, MAIN_CLASS, programJar } from "./program-jar.js";
import { refuseWhatCannotRun } from "./refusals.js";
import { RemoteJob } from "./remote-job.js";
import type { Rest } from "./rest.js";
import { outlineOf } from "./stages.js";

const FLINK = "2.2";

export interface SubmitOptions {
  /** In Flink's web UI. By default the name of the job's file. */
  readonly name?: string;
  readonly savepoint?: string;
  /** These win over the job's own. The cluster may have a folder, so an interval needs none. */
  readonly checkpoints: Partial<CheckpointOptions>;
  /** True if the dead letters' target comes from a flag, and so is not in the job's module. */
  readonly hasLettersFlag: boolean;
  readonly notify: (notice: string) => void;
}

export interface Submitted {
  readonly job: RemoteJob;
  /** The cluster's, with the job's own on top. */
  readonly configuration: Configuration;
}

function lettersOf(
  target: EnvironmentOptions["deadLetters"],
  isFromFlag: boolean,
  id: string,
): { place: LettersPlace; target: string | Sink<never> | undefined } {
  if (typeof target === "function") return { place: { kind: "own" }, target: undefined };
  if (typeof target === "object" && !(target instanceof URL)) {
    return { place: { kind: isFromFlag ? "topic" : "own" }, target };
  }
  const stamp = new Date().toISOString().slice(0, 19).replaceAll(":", "-");
  const given = target === undefined ? join(DEFAULT_FOLDER, `${stamp}-${id.slice(0, 8)}`) : pathOf(target);
  const path = isUrl(given) ? given : resolve(given);
  return { place: { kind: "folder", path, isDefault: target === undefined }, target: path };
}

/** Takes the environment's plan. `env.threads` says which module built it, and gives the parallelism. */
export async function submit(env: Environment, rest: Rest, options: SubmitOptions): Promise<Submitted> {
  const { savepoint, notify } = options;
  const { job: address, count: parallelism = 1 } = env.threads!;
  const { deadLetters, checkpoints: ownCheckpoints, onError = "stop" } = env.options;
  const { dir = ownCheckpoints?.dir, interval = ownCheckpoints?.interval } = options.checkpoints;
  const plan = env.takePlan();
  refuseWhatCannotRun(plan, parallelism, env.options);
  if (savepoint !== undefined && plan.mode === "batch") {
    throw new UsageError("Flink has savepoints only in streaming mode. Give --mode streaming, as the stopped job had.");
  }
  checkBridge();

  const [cluster, overview] = await Promise.all([rest.configuration(), rest.overview()]);
  const id = randomBytes(8).toString("hex");
  const module = address.isBuiltIn ? fileURLToPath(address.module) : address.module;
  const letters = lettersOf(deadLetters, options.hasLettersFlag, id);
  const own = configurationOf(plan, parallelism, { dir, interval }, cluster);
  const name = options.name ?? basename(module);
  const resumes = savepoint !== undefined;
  const bridgePlan = bridgePlanOf(plan, {
    id,
    name,
    configuration: own,
    resumes,
    signature: env.signature,
    letters: letters.target,
  });
  const topics = topicsIn(bridgePlan);
  if (!rest.isPrivate && topics.some(holdsSecret)) {
    throw new UsageError("Kafka's credentials would go to Flink in the clear. Use https://, or a tunnel to localhost.");
  }

  const configuration = { ...cluster, ...own };
  const version = overview["flink-version"];
  if (/^\d/.test(version) && !version.startsWith(`${FLINK}.`)) {
    throw new UsageError(`Watersmeet runs on Flink ${FLINK}, and this is Flink ${printable(version)}.`);
  }
  if (overview["slots-available"] < (plan.mode === "batch" ? 1 : parallelism)) {
    notify(`The cluster has ${overview["slots-available"]} free slots, so the job waits for more.`);
  }
  if (plan.live && !checkpointFolderIn(configuration)) {
    notify("The cluster has no checkpoint folder, so the job fails past 5 MB of state. Give --checkpoint-dir.");
  }
  if (dir !== undefined && !resumes && plan.mode === "streaming") {
    notify("The job starts afresh. To resume on Flink, give --from-savepoint a savepoint or a checkpoint's folder.");
  }

  const launch: Launch = {
    args: address.args,
    mode: plan.mode,
    onError,
    outline: outlineOf(plan),
    cwd: process.cwd(),
    library: packageFile("dist/"),
    variables: topics.length > 0 ? kafkaVariables() : {},
    letters: letters.place,
  };
  const jar = programJar(bridgePlan, await bundleJob(module, launch));
  const jobId = await rest.run(jar, { entryClass: MAIN_CLASS, savepointPath: savepoint && flinkPath(savepoint) });
  const lettersPath = typeof letters.target === "string" ? letters.target : undefined;
  return { job: new RemoteJob(rest, jobId, plan, lettersPath), configuration };
}
