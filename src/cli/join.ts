import { Environment } from "../api/environment.js";
import { threadsFor } from "../api/job-module.js";
import { UsageError } from "../util/errors.js";
import { environmentOptions, execute } from "./execute.js";
import { type JoinFlags, signatureOf } from "./flags.js";
import { localPartOf } from "./flink-flags.js";
import { buildJoin } from "./join-job.js";
import { refuseOverwrites } from "./overwrites.js";
import { Progress } from "./progress.js";

export async function join(inputs: readonly string[], flags: JoinFlags): Promise<void> {
  if (inputs.length > 2) {
    throw new UsageError(`A join has two inputs, but got ${inputs.length}. Put a glob in quotes, as in "logs/*.csv".`);
  }
  if (inputs.every((input) => input === "-")) throw new UsageError("Only one input can be standard input.");
  const isLocal = flags.flink === undefined;
  if (!isLocal && flags.out === "-") {
    throw new UsageError("Flink sends no results back. Give --out a topic, or a folder that the cluster can reach.");
  }
  await refuseOverwrites(inputs, { "--out": flags.out, "--dead-letters": flags.deadLetters, "--ledger": flags.ledger });
  const progress = new Progress();
  const env = new Environment(environmentOptions(localPartOf(flags), progress));
  const args = [JSON.stringify([inputs, flags])];
  buildJoin(env, inputs, flags, (doubt) => progress.say(`watersmeet: ${doubt}`));

  env.threads = threadsFor(
    { module: new URL("./join-module.js", import.meta.url).href, args, isBuiltIn: true },
    flags.parallelism,
  );
  env.signature = signatureOf(inputs, flags);
  if (isLocal) await execute(env, flags, progress);
  else await (await import("./flink.js")).runOnFlink(env, flags, progress, `join ${inputs.join(" ")}`);
}
