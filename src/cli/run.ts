import { loadJob } from "../index.js";
import { environmentOptions, execute } from "./execute.js";
import type { JobFlags } from "./flags.js";
import { Reporter } from "./reporter.js";
import type { WatchFlags } from "./watch-flags.js";

export async function run(job: string, args: readonly string[], flags: JobFlags & WatchFlags): Promise<void> {
  const reporter = new Reporter(flags.logFormat);
  const env = await loadJob(job, { ...environmentOptions(flags, reporter), args });
  if (flags.flink === undefined) await execute(env, flags, reporter);
  else await (await import("./flink.js")).runOnFlink(env, flags, reporter);
}
