import type { BigIntStats } from "node:fs";
import { dirname, resolve, sep } from "node:path";
import { filesIn, statusOf } from "../connectors/file/input-files.js";
import { printable, UsageError } from "../util/errors.js";
import { isKafka, topicIdentity } from "./kafka-url.js";

/** The same for every name of one file or folder, links included. Undefined for devices and pipes, which may be shared. */
function identityOf(path: string, stream: number): string | undefined {
  if (isKafka(path)) return topicIdentity(path);
  let status: BigIntStats;
  try {
    status = statusOf(path === "-" ? stream : path);
  } catch {
    return resolve(path);
  }
  return status.isFile() || status.isDirectory() ? `${status.dev}:${status.ino}` : undefined;
}

/** `outputs` gives the path of each flag that writes a file or a topic. */
export async function refuseOverwrites(
  inputs: readonly string[],
  outputs: Record<string, string | undefined>,
): Promise<void> {
  const uses = new Map<string | undefined, string>();
  for (const input of inputs.filter(isKafka)) uses.set(topicIdentity(input), "an input");
  for (const input of inputs.filter((path) => !path.includes("://"))) {
    for (const file of (await filesIn(input)) ?? [input]) {
      uses.set(identityOf(file, 0), "an input");
      // On Flink an output is a folder, and the parts that it held are replaced.
      if (file !== "-") uses.set(identityOf(dirname(file), 0), "the folder of an input");
    }
  }
  for (const [flag, path] of Object.entries(outputs)) {
    if (path === undefined) continue;
    const identity = identityOf(path, 1);
    const isInFolder = path !== "-" && inputs.some((input) => resolve(path).startsWith(resolve(input) + sep));
    const use = isInFolder ? "in an input folder" : identity && uses.get(identity);
    const name = path === "-" ? "Standard output" : `${flag} ${printable(path)}`;
    if (use) throw new UsageError(`${name} is also ${use}. Choose another ${isKafka(path) ? "topic" : "path"}.`);
    uses.set(identity, flag);
  }
}
