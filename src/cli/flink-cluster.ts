// `watersmeet cluster`: a Flink cluster on this machine, until Ctrl-C.
import { once } from "node:events";
import { type LocalCluster, startLocalCluster } from "../flink/index.js";
import { WatersmeetError } from "../index.js";
import type { ClusterFlags } from "./flink-flags.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export async function runCluster(flags: ClusterFlags): Promise<void> {
  const controller = new AbortController();
  const { signal } = controller;
  for (const name of SIGNALS) process.on(name, () => controller.abort());
  const stopped = once(signal, "abort");
  let cluster: LocalCluster | undefined;
  try {
    cluster = await startLocalCluster({ ...flags, signal });
    const slots = flags.taskManagers * flags.slots;
    console.error(
      "%s",
      `watersmeet: Flink has ${slots} slots. Add --flink ${cluster.url} to a command. Ctrl-C stops it.`,
    );
    console.log("%s", cluster.url);
    await Promise.race([stopped, cluster.ended]);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await cluster?.stop();
  }
  if (!signal.aborted) throw new WatersmeetError(`The job manager has ended. Its log is in ${flags.dir}.`);
}
