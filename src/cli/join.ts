import { availableParallelism } from "node:os";
import { Environment } from "../api/environment.js";
import { threadsFor } from "../api/job-module.js";
import { filesIn, sizeOfFile } from "../connectors/input-files.js";
import { UsageError } from "../core/errors.js";
import { environmentOptions, execute } from "./execute.js";
import { type JoinFlags, sided, signatureOf } from "./flags.js";
import { localPartOf } from "./flink-flags.js";
import { isLive } from "./inputs.js";
import { buildJoin } from "./join-job.js";
import { refuseOverwrites } from "./overwrites.js";
import { Progress } from "./progress.js";

/** A thread takes about as long to start as this much input takes to join. */
const BYTES_PER_THREAD = 16 * 2 ** 20;
const MOST_THREADS = 8;

/** How many threads the input is worth. More than 1 only in batch mode, where the rows are the same with any number. */
async function threadsWorthHaving(inputs: readonly string[], flags: JoinFlags): Promise<number> {
  const follows = sided(flags, "left", "follow") ?? sided(flags, "right", "follow");
  if (
    flags.mode === "streaming" ||
    flags.processingTime ||
    follows ||
    inputs.some((input) => input === "-" || input.includes("://") || isLive(input))
  )
    return 1;
  let bytes = 0;
  for (const input of inputs)
    for (const file of (await filesIn(input)) ?? [input]) bytes += (await sizeOfFile(file)).bytes;
  return Math.floor(bytes / BYTES_PER_THREAD);
}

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
  const worthHaving = isLocal && flags.parallelism === undefined ? await threadsWorthHaving(inputs, flags) : 1;
  // An interval join does so little for each row that Node's compiler and the files keep a second core as busy.
  const room = Math.min(Math.floor(availableParallelism() / (flags.between === undefined ? 1 : 2)), MOST_THREADS);
  const parallelism = flags.parallelism ?? Math.max(1, Math.min(worthHaving, room));
  env.mayReorderKeys = worthHaving > 1;
  env.threads = threadsFor(
    { module: new URL("./join-module.js", import.meta.url).href, args, isBuiltIn: true },
    parallelism,
  );
  env.signature = signatureOf(inputs, flags);
  if (isLocal) await execute(env, flags, progress);
  else await (await import("./flink.js")).runOnFlink(env, flags, progress, `join ${inputs.join(" ")}`);
}
