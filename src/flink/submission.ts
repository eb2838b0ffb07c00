// Checks a built job, and turns it into the jar that Flink runs.
import { randomBytes } from "node:crypto";
import { basename, resolve } from "node:path";
import { type Environment, executorOf } from "../api/environment.js";
import type { Executor } from "../api/executor.js";
import type { CheckpointOptions } from "../api/options.js";
import { refuseOverwrites } from "../api/overwrites.js";
import { deadLetterSink, defaultDeadLetterPath } from "../connectors/file/dead-letters.js";
import { pathOf } from "../connectors/file/input-files.js";
import { hasCredentials, registryVariables } from "../connectors/kafka/registry/settings.js";
import { isKafkaUrl } from "../connectors/kafka/url.js";
import { keyText } from "../observe/explain/key-text.js";
import { formatVerdict } from "../observe/explain/verdict-text.js";
import type { Verdict } from "../observe/explain/verdict.js";
import { notifierOf } from "../observe/observer.js";
import type { Plan } from "../plan/plan.js";
import { valueToBytes } from "../storage/values.js";
import { planDataOf } from "../threads/plan-data.js";
import { positiveMs } from "../time/duration.js";
import { checkOptions } from "../util/arguments.js";
import type { Sink } from "../contracts/sink.js";
import { printable, UsageError } from "../util/errors.js";
import { isUrl } from "../util/is-url.js";
import { packageFile } from "../util/package-files.js";
import { type BridgePlan, bridgePlanOf, deadLetterUidOf, topicsIn, trialOf } from "./bridge-plan.js";
import { signaturesOf } from "../plan/signatures.js";
import { bundleJob } from "./bundle.js";
import { ClusterWatch } from "./cluster-watch.js";
import { checkpointFolderIn, checkpointIntervalMsIn, checkpointsIn, configurationOf } from "./configuration.js";
import { describeJob, type JobDescription } from "./description.js";
import { holdsSecret, kafkaVariables, refuseShortTransactions, registriesIn } from "./kafka-settings.js";
import type { Launch, DeadLetterRoute } from "./launch.js";
import { DEAD_LETTER_COUNT } from "./ledger-counts.js";
import { flinkPath } from "./paths.js";
import { checkBridge, MAIN_CLASS, programJar } from "./program-jar.js";
import { refuseWhatCannotRun } from "./refusals.js";
import { FlinkJob } from "./flink-job.js";
import { Rest } from "./rest.js";
import type { Resume, ResumeSettings } from "./resume.js";
import { newSealingKey } from "./sealed.js";
import { isOwnSink, outlineOf } from "./stages.js";

const FLINK = "2.2";

export interface SubmitOptions {
  /** The address of the cluster's web UI. */
  readonly url: string;
  /** The job's name in that UI. By default it is that of the job module. */
  readonly name?: string;
  /** A savepoint, or the folder of a checkpoint, to resume from. */
  readonly savepoint?: string;
  /** These win over the environment's own. The cluster may have a folder, so an interval needs none. */
  readonly checkpoints?: Partial<CheckpointOptions>;
  /** Gives up before the job starts, and cancels a check of the savepoint. It does not stop a job that has started. */
  readonly signal?: AbortSignal;
}

function tellVerdict(verdict: Verdict): void {
  console.error("%s", formatVerdict(verdict));
}

function deadLettersOf(
  { options: { deadLetters: target }, host }: Executor,
  id: string,
): { route: DeadLetterRoute; target: string | Sink<never> | undefined } {
  if (isKafkaUrl(target)) return { route: { kind: "topic" }, target: deadLetterSink(target, false) };
  if (target === undefined || typeof target === "string" || target instanceof URL) {
    const given = target === undefined ? defaultDeadLetterPath(id.slice(0, 8)) : pathOf(target);
    const path = isUrl(given) ? given : resolve(given);
    return { route: { kind: "folder", path, isDefault: target === undefined }, target: path };
  }
  if (target !== host.module?.options.deadLetters) {
    throw new UsageError("On Flink, deadLetters is a folder or a kafka:// URL, unless the job module itself sets it.");
  }
  if (typeof target === "function") return { route: { kind: "own" }, target: undefined };
  return { route: { kind: isOwnSink(target) ? "stage" : "own" }, target };
}

/** How a task builds the job, and the modules that it imports to do so. */
function jobOf({ host }: Executor, plan: Plan): [Launch["job"], string[]] {
  if (host.module) {
    const module = resolve(host.module.address.module);
    return [{ ...host.module.address, module }, [module]];
  }
  const data = planDataOf(plan, true);
  const modules = new Set(data.steps.flatMap(({ node }) => node.connector?.descriptor?.module ?? []));
  return [{ planData: valueToBytes(data, "plan").toString("base64") }, [...modules]];
}

/** A job that has passed every check which needs no savepoint. */
export interface Submission {
  readonly rest: Rest;
  readonly plan: Plan;
  readonly parallelism: number;
  readonly notify: (notice: string) => void;
  /** The description that the job has if it starts without a savepoint. */
  readonly description: JobDescription;
  readonly changeSettings: ResumeSettings;
  readonly sealingKey: string;
  readonly signal: AbortSignal | undefined;
  /** With `tried`, only the stages of those numbers run, and only to restore their state. */
  start(resume?: Resume, tried?: readonly number[]): Promise<FlinkJob>;
}

export async function submissionOf(env: Environment, options: SubmitOptions, caller: string): Promise<Submission> {
  const { url, savepoint, checkpoints, signal } = checkOptions(
    options,
    ["url", "name", "savepoint", "checkpoints", "signal"],
    caller,
  );
  const rest = new Rest(url);
  const executor = executorOf(env);
  const { parallelism = 1, onError = "stop", checkpoints: ownCheckpoints, otherOutputs } = executor.options;
  const {
    dir = ownCheckpoints?.dir,
    interval = ownCheckpoints?.interval,
    signature = ownCheckpoints?.signature,
    mayChange = ownCheckpoints?.mayChange,
    drop = ownCheckpoints?.drop,
  } = checkpoints ?? {};
  const { followClockAfter, explain, onVerdict = tellVerdict } = executor.options;
  const notify = notifierOf(executor.options.onNotice, executor.options.onLog);
  const module = executor.host.module?.address.module;
  const plan = executor.takePlan();
  refuseWhatCannotRun(plan);
  await refuseOverwrites(plan, deadLetterSink(executor.options.deadLetters, false), otherOutputs, module);
  const id = randomBytes(8).toString("hex");
  const deadLetters = deadLettersOf(executor, id);
  const [job, modules] = jobOf(executor, plan);
  const resumes = savepoint !== undefined;
  if (resumes && plan.mode === "batch") {
    throw new UsageError("Flink has savepoints only in streaming mode. Give --mode streaming, as the stopped job had.");
  }
  // This refuses two like steps without uids, which may have changed places since the savepoint.
  if (resumes) signaturesOf(plan);
  checkBridge();

  const [cluster, overview] = await Promise.all([rest.configuration(), rest.overview()]);
  const own = configurationOf(plan, parallelism, { dir, interval }, cluster, deadLetters.target);
  const first = describeJob(plan, id, signature ?? {});
  const bridgePlanFor = (resume?: Resume): BridgePlan =>
    bridgePlanOf(plan, {
      description: resume?.description ?? first,
      counts: resume?.counts,
      name: options.name ?? basename(module ?? "watersmeet"),
      configuration: own,
      resumes,
      followsClock: followClockAfter !== undefined,
      deadLetters: deadLetters.target,
    });
  const topics = topicsIn(bridgePlanFor());
  const registries = registriesIn(plan);
  if (!rest.isPrivate && (topics.some(holdsSecret) || registries.some(hasCredentials))) {
    throw new UsageError(
      "The job's credentials would go to Flink in the clear. Use https://, or a tunnel to localhost.",
    );
  }
  refuseShortTransactions(topics, checkpointIntervalMsIn(own));

  const configuration = { ...cluster, ...own };
  const version = overview["flink-version"];
  if (/^\d/.test(version) && !version.startsWith(`${FLINK}.`)) {
    throw new UsageError(`Watersmeet runs on Flink ${FLINK}, and this is Flink ${printable(version)}.`);
  }
  if (plan.live && !checkpointFolderIn(configuration)) {
    notify("The cluster has no checkpoint folder, so the job fails past 5 MB of state. Give --checkpoint-dir.");
  }
  if (dir !== undefined && !resumes && plan.mode === "streaming") {
    notify("The job starts afresh. To resume on Flink, give --from-savepoint a savepoint or a checkpoint's folder.");
  }
  if (!checkpointsIn(configuration) && topics.some(({ properties }) => properties["group.id"] !== undefined)) {
    notify("Flink gives a consumer group its offsets only at checkpoints, and this job takes none.");
  }

  const sealingKey = newSealingKey();
  const start = async (resume?: Resume, tried?: readonly number[]): Promise<FlinkJob> => {
    const { lastingNames, ranges } = resume?.description ?? first;
    const launch: Launch = {
      job,
      mode: plan.mode,
      order: plan.order,
      id,
      signature,
      lastingNames: [...lastingNames],
      ranges,
      changes: resume?.steps,
      isTrial: tried !== undefined,
      checkpoints: checkpointsIn(configuration),
      followClockAfterMs: followClockAfter === undefined ? undefined : positiveMs(followClockAfter, "followClockAfter"),
      explain: explain === undefined ? undefined : keyText(explain),
      sealingKey,
      onError,
      outline: outlineOf(plan),
      cwd: process.cwd(),
      library: packageFile("dist/"),
      variables: topics.length > 0 ? { ...kafkaVariables(), ...registryVariables(registries) } : {},
      deadLetters: deadLetters.route,
    };
    const whole = bridgePlanFor(resume);
    const jar = programJar(tried ? trialOf(whole, tried) : whole, await bundleJob(modules, launch));
    const savepointPath = savepoint && flinkPath(savepoint);
    const jobId = await rest.run(jar, {
      entryClass: MAIN_CLASS,
      savepointPath,
      programArgsList: savepointPath ? [savepointPath] : [],
      // The state that no step takes is that which `resume` has found may go.
      allowNonRestoredState: resume !== undefined,
      // A job that claims a savepoint may delete it.
      claimMode: tried && "NO_CLAIM",
    });
    if (tried) return new FlinkJob(rest, jobId);
    const countAtStart = resume?.counts[DEAD_LETTER_COUNT] ?? 0;
    const folder = typeof deadLetters.target === "string" ? { path: deadLetters.target, countAtStart } : undefined;
    const watch = new ClusterWatch(plan, launch, parallelism, () => submitted.ledger(), onVerdict);
    const submitted: FlinkJob = new FlinkJob(rest, jobId, watch, folder, own);
    return submitted;
  };
  return {
    rest,
    plan,
    parallelism,
    notify,
    description: first,
    changeSettings: { drop, mayChange, deadLetterUid: deadLetters.target && deadLetterUidOf(deadLetters.target) },
    sealingKey,
    signal,
    start,
  };
}
