import { notifierOf } from "../observe/observer.js";
import { checkOptions } from "../util/arguments.js";
import { printable, UsageError } from "../util/errors.js";
import { defaultCache, flinkClassPath } from "./flink-jars.js";
import { LocalCluster } from "./local-cluster.js";

export interface LocalClusterOptions {
  /** The folder for logs, printed results, checkpoints and savepoints. */
  readonly dir: string;
  /** The port of the web UI on 127.0.0.1. 0, the default, takes any free one. */
  readonly port?: number;
  /** 2 by default. */
  readonly taskManagers?: number;
  /** The slots in each task manager. 2 by default. */
  readonly slots?: number;
  /** Aborts the start, and leaves no process behind. */
  readonly signal?: AbortSignal;
  /** Takes the few messages, which by default go to standard error. */
  readonly onNotice?: (notice: string) => void;
}

function checkRange(name: string, value: number, least: number, most: number): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  throw new UsageError(`${name} must be a whole number from ${least} to ${most}.`);
}

/** Starts Flink on this machine. It needs Java 17, and the first time also Maven, to fetch Flink. */
export async function startLocalCluster(options: LocalClusterOptions): Promise<LocalCluster> {
  checkOptions(options, ["dir", "port", "taskManagers", "slots", "signal", "onNotice"], "startLocalCluster()");
  const { dir, port = 0, taskManagers = 2, slots = 2, signal } = options;
  checkRange("The port", port, 0, 65_535);
  checkRange("The number of task managers", taskManagers, 1, 16);
  checkRange("The number of slots", slots, 1, 16);
  const notify = notifierOf(options.onNotice);
  const classPath = await flinkClassPath(defaultCache(), notify);
  notify(`Starting Flink. Its logs, what jobs print, checkpoints and savepoints go to ${printable(dir)}.`);
  return LocalCluster.start({ classPath, folder: dir, port, taskManagers, slots }, signal);
}
