// The command's work on a Flink cluster: --flink, and `watersmeet stop`.
import { constants } from "node:os";
import type { Environment } from "../api/environment.js";
import { messageOf, printable, UsageError, WatersmeetError } from "../util/errors.js";
import { savepointFolderIn } from "../flink/configuration.js";
import { flinkPath } from "../flink/paths.js";
import { RemoteJob } from "../flink/remote-job.js";
import { Rest } from "../flink/rest.js";
import { submit } from "../flink/submit.js";
import { logEntry } from "../observe/monitoring/log.js";
import { SET_ASIDE } from "./exit.js";
import type { JobFlags } from "./flags.js";
import type { StopFlags } from "./flink-flags.js";
import { ledgerText, writeLedger } from "./ledger-text.js";
import { type Progress, writeJsonLine } from "./progress.js";
import { SIGNALS } from "./until-interrupted.js";

async function report(job: RemoteJob, headline: string, path?: string, event?: "finished" | "stopped"): Promise<void> {
  const ledger = job.ledger();
  if (event) writeJsonLine({ ...logEntry("info", event, headline), ledger });
  else console.error("%s", `${headline}\n${ledgerText(ledger)}`);
  if (path) await writeLedger(path, ledger);
}

function resumeHint(savepoint: string): string {
  return `To resume, add --from-savepoint ${printable(savepoint)}`;
}

/** With a savepoint where there can be one, since that also commits the results so far. */
async function stopOrCancel(job: RemoteJob, folder: string | undefined, notify: (text: string) => void): Promise<void> {
  try {
    if (folder !== undefined) return notify(resumeHint(await job.stopWithSavepoint(folder)));
  } catch (error) {
    notify(messageOf(error));
  }
  await job.cancel().catch((error: unknown) => notify(messageOf(error)));
}

export async function runOnFlink(env: Environment, flags: JobFlags, progress: Progress, name?: string): Promise<void> {
  const notify = (notice: string): void => progress.say(`watersmeet: ${notice}`);
  const startMs = performance.now();
  const { job, configuration } = await submit(env, new Rest(flags.flink!), {
    name,
    savepoint: flags.fromSavepoint,
    checkpoints: { dir: flags.checkpointDir, interval: flags.checkpointInterval },
    hasLettersFlag: flags.deadLetters !== undefined,
    notify,
  });
  const announce = (): void => notify(`The job runs on Flink: ${job.page}`);
  if (flags.detach) {
    announce();
    return console.log("%s", job.id);
  }

  const { mode } = job.ledger();
  const folder = flags.savepointDir === undefined ? savepointFolderIn(configuration) : flinkPath(flags.savepointDir);
  let stoppedBy: (typeof SIGNALS)[number] | undefined;
  let stopping: Promise<void> | undefined;
  const stop = (signal: (typeof SIGNALS)[number]): void => {
    stoppedBy = signal;
    stopping ??= stopOrCancel(job, mode === "batch" ? undefined : folder, notify);
  };
  // Once, so that a second signal ends the process at once.
  for (const signal of SIGNALS) process.once(signal, stop);
  announce();
  progress.follow(job);
  let hasFinished = false;
  try {
    hasFinished = await job.untilEnded(notify);
    await stopping;
    if (!hasFinished && !stoppedBy) throw new WatersmeetError("The job was cancelled on Flink.");
  } finally {
    const checkpoint = hasFinished ? undefined : await job.lastCheckpoint();
    if (checkpoint) notify(resumeHint(checkpoint));
    progress.stop();
    for (const signal of SIGNALS) process.off(signal, stop);
  }
  const seconds = ((performance.now() - startMs) / 1000).toFixed(1);
  const headline = `${stoppedBy ? "Stopped after" : "Done in"} ${seconds} s, in ${mode} mode.`;
  await report(job, headline, flags.ledger, progress.logsJson ? (stoppedBy ? "stopped" : "finished") : undefined);
  if (stoppedBy) process.exitCode = 128 + constants.signals[stoppedBy];
  else if (job.ledger().deadLetters.count > 0) process.exitCode = SET_ASIDE;
}

export async function stopOnFlink(id: string, flags: StopFlags): Promise<void> {
  if (!/^[\da-f]{32}$/i.test(id)) throw new UsageError("A job's id has 32 hexadecimal digits, as --detach prints it.");
  const rest = new Rest(flags.flink);
  const cluster = await rest.configuration();
  const folder = flags.savepointDir === undefined ? savepointFolderIn(cluster) : flinkPath(flags.savepointDir);
  if (folder === undefined) throw new UsageError("The cluster has no folder for savepoints. Give --savepoint-dir.");
  const job = new RemoteJob(rest, id);
  const savepoint = await job.stopWithSavepoint(folder);
  console.log("%s", savepoint);
  await job.untilEnded(() => {});
  await report(job, `Stopped. ${resumeHint(savepoint)}`, flags.ledger);
}
