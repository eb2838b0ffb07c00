// Refuses a job that would write over one of its inputs, or over one output with another.
import type { BigIntStats } from "node:fs";
import { dirname, resolve, sep } from "node:path";
import { statusOf } from "../connectors/file/file-bytes.js";
import { filesIn } from "../connectors/file/input-files.js";
import type { Connector, ConnectorLocation } from "../contracts/connector.js";
import type { Plan } from "../plan/plan.js";
import { printable, UsageError } from "../util/errors.js";
import type { EnvironmentOptions } from "./options.js";

const STDIN = 0;
const STDOUT = 1;
const BY_SINK = "--out (a sink's output)";

interface NamedOutput {
  readonly location: ConnectorLocation | undefined;
  /** What a message calls it when it is at fault, and when another output is. */
  readonly subject: string;
  readonly use: string;
}

/** The identity is the same for every name of one file or folder, links included. Devices and pipes may be shared, and have none. */
function identityOfFile(file: string | number): string | undefined {
  let status: BigIntStats;
  try {
    status = statusOf(file);
  } catch {
    return typeof file === "string" ? resolve(file) : undefined;
  }
  return status.isFile() || status.isDirectory() ? `${status.dev}:${status.ino}` : undefined;
}

function identityOf(location: ConnectorLocation, stream: number): string | undefined {
  if (location.kind === "kafka") return `kafka://${String(location.options.brokers ?? "")}/${location.options.topic}`;
  return identityOfFile(location.kind === "file" ? location.path : stream);
}

async function usesOfInputs(inputs: readonly ConnectorLocation[]): Promise<Map<string | undefined, string>> {
  const uses = new Map(inputs.map((input) => [identityOf(input, STDIN), "an input"]));
  for (const input of inputs.filter((location) => location.kind === "file")) {
    const files = (await filesIn(input.path)) ?? [input.path];
    for (const file of files) uses.set(identityOfFile(file), "an input");
    // Some outputs are folders of part files, and the parts that such a folder held are replaced.
    for (const folder of new Set(files.map(dirname))) uses.set(identityOfFile(folder), "the folder of an input");
  }
  return uses;
}

/** `module` is the path of the job module, if there is one. */
export async function refuseOverwrites(
  plan: Plan,
  deadLetters: Connector,
  otherOutputs: EnvironmentOptions["otherOutputs"] = {},
  module?: string,
): Promise<void> {
  const inputs: ConnectorLocation[] = [];
  const outputs: NamedOutput[] = [];
  for (const node of plan.steps.keys()) {
    if (node.kind === "source" && node.source.location) inputs.push(node.source.location);
    if (node.kind === "sink") outputs.push({ location: node.sink.location, subject: "The output", use: BY_SINK });
  }
  if (inputs.filter(({ kind }) => kind === "stdio").length > 1)
    throw new UsageError("Only one input can be standard input.");
  const use = "--dead-letters (the deadLetters option)";
  outputs.push({ location: deadLetters.location, subject: "The dead-letter target", use });
  for (const [name, path] of Object.entries(otherOutputs)) {
    if (path !== undefined) outputs.push({ location: { kind: "file", path }, subject: name, use: name });
  }
  const folders = inputs.flatMap((input) => (input.kind === "file" ? [resolve(input.path) + sep] : []));
  let uses: Map<string | undefined, string> | undefined;
  for (const { location, subject, use } of outputs) {
    const identity = location && identityOf(location, STDOUT);
    if (!location || identity === undefined) continue;
    uses ??= (await usesOfInputs(inputs)).set(module && identityOfFile(module), "the job module");
    const isInFolder = location.kind === "file" && folders.some((folder) => resolve(location.path).startsWith(folder));
    const otherUse = isInFolder ? "in an input folder" : uses.get(identity);
    // Sinks may share a topic or standard output. Those that cannot share a file say so themselves.
    if (otherUse && !(otherUse === BY_SINK && use === BY_SINK)) {
      const name = location.kind === "file" ? location.path : identity;
      const what = location.kind === "stdio" ? "Standard output" : `${subject} ${printable(name)}`;
      throw new UsageError(
        `${what} is also ${otherUse}. Choose another ${location.kind === "kafka" ? "topic" : "path"}.`,
      );
    }
    uses.set(identity, use);
  }
}
