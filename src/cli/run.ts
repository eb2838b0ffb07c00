import { loadJob } from "../index.js";
import { environmentOptions, execute } from "./execute.js";
import type { JobFlags } from "./flags.js";
import { Progress } from "./progress.js";
import type { WatchFlags } from "./watch-flags.js";

export async function run(job: string, args: readonly string[], flags: JobFlags & WatchFlags): Promise<void> {
  const progress = new Progress(flags.logFormat);
  const env = await loadJob(job, { ...environmentOptions(flags, progress), args });
  if (flags.flink === undefined) await execute(env, flags, progress);
  else await (await import("./flink.js")).runOnFlink(env, flags, progress);
}
