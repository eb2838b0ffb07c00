// `watersmeet cluster`: a Flink cluster on this machine, until Ctrl-C.
import { once } from "node:events";
import { printable, UsageError, WatersmeetError } from "../util/errors.js";
import { defaultCache, flinkClassPath } from "../flink/flink-jars.js";
import { LocalCluster } from "../flink/local-cluster.js";
import type { ClusterFlags } from "./flink-flags.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

function checkRange(flag: string, value: number, least: number, most: number): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  throw new UsageError(`${flag} must be a whole number from ${least} to ${most}.`);
}

export async function runCluster({ port, taskManagers, slots, dir }: ClusterFlags): Promise<void> {
  checkRange("--port", port, 0, 65_535);
  checkRange("--task-managers", taskManagers, 1, 16);
  checkRange("--slots", slots, 1, 16);
  const notify = (notice: string): void => console.error("watersmeet: %s", notice);
  const classPath = await flinkClassPath(defaultCache(), notify);
  const controller = new AbortController();
  const { signal } = controller;
  for (const name of SIGNALS) process.on(name, () => controller.abort());
  const stopped = once(signal, "abort");
  notify(`Starting Flink. Its logs, what jobs print, checkpoints and savepoints go to ${printable(dir)}.`);
  let cluster: LocalCluster | undefined;
  try {
    cluster = await LocalCluster.start({ classPath, folder: dir, port, taskManagers, slots }, signal);
    notify(`Flink has ${taskManagers * slots} slots. Add --flink ${cluster.url} to a command. Ctrl-C stops it.`);
    console.log("%s", cluster.url);
    await Promise.race([stopped, cluster.ended]);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await cluster?.stop();
  }
  if (!signal.aborted) throw new WatersmeetError(`The job manager has ended. Its log is in ${printable(dir)}.`);
}
