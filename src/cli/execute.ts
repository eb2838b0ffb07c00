import { constants } from "node:os";
import type { Environment, EnvironmentOptions } from "../api/environment.js";
import { SET_ASIDE } from "./exit.js";
import { showExplanation, showHints } from "./findings-text.js";
import type { JobFlags } from "./flags.js";
import { isKafka } from "./kafka-url.js";
import { topicSink } from "./kafka.js";
import { ledgerText, writeLedger } from "./ledger-text.js";
import { type Progress, writeJsonLine } from "./progress.js";
import { SIGNALS, untilInterrupted } from "./until-interrupted.js";
import type { WatchFlags } from "./watch-flags.js";

function watchOptions({ explain, inspect, inspectPort, metrics }: WatchFlags, progress: Progress): EnvironmentOptions {
  return {
    explain,
    metrics,
    inspect: inspect && { port: inspectPort },
    onVerdict: explain === undefined ? undefined : (verdict) => progress.tell(verdict),
    // The program logs a failure, for one may also come before the job or after it.
    ...(progress.logsJson
      ? { onLog: (entry) => entry.event !== "failed" && writeJsonLine(entry) }
      : { onNotice: (notice) => progress.say(`watersmeet: ${notice}`) }),
  };
}

export function environmentOptions(flags: JobFlags & WatchFlags, progress: Progress): EnvironmentOptions {
  const {
    mode,
    order,
    followClockAfter,
    memoryLimit,
    tempDir,
    checkpointDir: dir,
    checkpointInterval: interval,
  } = flags;
  const deadLetters = isKafka(flags.deadLetters) ? topicSink(flags.deadLetters!, {}) : flags.deadLetters;
  const checkpoints = (dir ?? interval) === undefined ? undefined : { dir: dir!, interval };
  progress.logsJson = flags.logFormat === "json";
  return {
    mode,
    order,
    deadLetters,
    followClockAfter,
    memoryLimit,
    tempDir,
    checkpoints,
    ...watchOptions(flags, progress),
  };
}

/** Runs a job as the command does: with progress, a clean stop on a signal, the ledger and an exit status. */
export async function execute(env: Environment, flags: JobFlags & WatchFlags, progress: Progress): Promise<void> {
  const controller = new AbortController();
  const stop = (name: string): void => controller.abort(name);
  // Once, so that a second signal ends the process at once.
  for (const name of SIGNALS) process.once(name, stop);
  const startMs = performance.now();
  let stoppedBy: (typeof SIGNALS)[number] | undefined;
  progress.follow(env);
  try {
    await env.execute({ signal: controller.signal });
  } catch (error) {
    stoppedBy = SIGNALS.find((name) => name === error);
    if (!stoppedBy) throw error;
  } finally {
    progress.stop();
    for (const name of SIGNALS) process.off(name, stop);
  }
  const ledger = env.ledger()!;
  // `| head` has what it wanted, and half a ledger would only confuse. But the file must not keep an earlier run's.
  if (env.outputClosed && flags.ledger) await writeLedger(flags.ledger, ledger);
  if (env.outputClosed) return env.observer!.inspector?.close();
  const { hadFinished } = env.job!;
  const seconds = ((performance.now() - startMs) / 1000).toFixed(1);
  if (!progress.logsJson) {
    const heading = hadFinished
      ? "Its ledger:"
      : `${stoppedBy ? "Stopped after" : "Done in"} ${seconds} s, in ${ledger.mode} mode.`;
    console.error("%s", `${heading}\n${ledgerText(ledger)}`);
    if (!hadFinished) await showHints(env);
  }
  if (flags.explain !== undefined && hadFinished)
    progress.say("There is nothing to explain, since no record was read.");
  else if (flags.explain !== undefined) await showExplanation(env, flags);
  if (flags.ledger) await writeLedger(flags.ledger, ledger);
  if (stoppedBy) process.exitCode = 128 + constants.signals[stoppedBy];
  else if (ledger.deadLetters.count > 0) process.exitCode = SET_ASIDE;
  const { inspector } = env.observer!;
  if (!inspector || stoppedBy) return;
  const interrupted = untilInterrupted();
  progress.say(`The inspector stays up at ${inspector.url} until you press Ctrl-C.`);
  await interrupted;
  await inspector.close();
}
