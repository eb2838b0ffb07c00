// Refuses a job that would write over one of its inputs, or over one output with another.
import { dirname, extname, join, sep } from "node:path";
import { identityOfFile, realPathOf, statusOnceWritten } from "../connectors/file/identity.js";
import { filesIn, wouldList } from "../connectors/file/list-files.js";
import { selects } from "../connectors/kafka/topic-names.js";
import { quotedUrl } from "../connectors/kafka/url.js";
import type { Connector, ConnectorLocation } from "../contracts/connector.js";
import type { Plan } from "../plan/plan.js";
import { printable, UsageError } from "../util/errors.js";
import { isUrl } from "../util/is-url.js";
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

function identityOf(location: ConnectorLocation, stream: number): string | undefined {
  if (location.kind === "kafka") return `kafka://${String(location.options.brokers ?? "")}/${location.options.topic}`;
  return identityOfFile(location.kind === "file" ? location.path : stream);
}

/** Whether an input's list or pattern of topics takes in the output's topic. */
function isTopicOf(input: ConnectorLocation, output: ConnectorLocation): boolean {
  if (input.kind !== "kafka" || output.kind !== "kafka") return false;
  const [read, written] = [input.options, output.options];
  return String(read.brokers ?? "") === String(written.brokers ?? "") && selects(read.topic, written.topic);
}

/** A folder may have thousands of files, so those are listed only if `listsFiles`. */
async function usesOfInputs(
  inputs: readonly ConnectorLocation[],
  listsFiles: boolean,
): Promise<Map<string | undefined, string>> {
  const uses = new Map(inputs.map((input) => [identityOf(input, STDIN), "an input"]));
  for (const input of listsFiles ? inputs.filter((location) => location.kind === "file") : []) {
    const files = (await filesIn(input.path)) ?? [input.path];
    for (const file of files) uses.set(identityOfFile(file), "an input");
    // Some outputs are folders of part files, and the parts that such a folder held are replaced.
    for (const folder of new Set(files.map(dirname))) uses.set(identityOfFile(folder), "the folder of an input");
  }
  return uses;
}

/** Those of the paths that a folder or glob would give, by themselves or by a file that the job puts in them. */
async function amongInputs(inputs: readonly ConnectorLocation[], paths: readonly string[][]): Promise<Set<string>> {
  const listed: string[] = [];
  for (const input of inputs) if (input.kind === "file") listed.push(...(await wouldList(input.path, paths.flat())));
  return new Set(paths.filter((names) => names.some((name) => listed.includes(name))).map(([path]) => path));
}

/** In streaming mode, a Parquet or Arrow output is a folder of part files. */
function filesAt(path: string, { mode }: Plan): string[] {
  const hasParts = mode === "streaming" && [".parquet", ".arrow"].includes(extname(path));
  return hasParts ? [path, join(path, `part-00000000${extname(path)}`)] : [path];
}

function locationsOf(plan: Plan, kind: "source" | "sink"): ConnectorLocation[] {
  return [...plan.steps.keys()].flatMap((node) => {
    if (node.kind !== kind) return [];
    return (node.kind === "source" ? node.source.location : node.sink.location) ?? [];
  });
}

const pathsOf = (locations: readonly (ConnectorLocation | undefined)[]): string[] =>
  locations.flatMap((location) => (location?.kind === "file" ? [location.path] : []));

/** For a job that runs here. It would take a URL, which a cluster may know, for a folder with a name such as "s3:". */
export async function checkLocalPaths(
  plan: Plan,
  deadLetters: Connector,
  { checkpoints, tempDir }: { readonly checkpoints?: { readonly dir: string }; readonly tempDir: string },
  otherOutputs: EnvironmentOptions["otherOutputs"] = {},
): Promise<void> {
  const inputs = locationsOf(plan, "source");
  const paths = pathsOf([...inputs, ...locationsOf(plan, "sink"), deadLetters.location]);
  const url = [...paths, tempDir, checkpoints?.dir, ...Object.values(otherOutputs)].find((path) => path && isUrl(path));
  if (url) throw new UsageError(`${quotedUrl(url)} is a URL. Give the path of a file or folder on this machine.`);
  if (!checkpoints || (await amongInputs(inputs, [[join(checkpoints.dir, "checkpoint-1")]])).size === 0) return;
  throw new UsageError(
    `The checkpoints in ${printable(checkpoints.dir)} would be read as input. Choose another folder.`,
  );
}

/** `module` is the path of the job module, if there is one. */
export async function refuseOverwrites(
  plan: Plan,
  deadLetters: Connector,
  otherOutputs: EnvironmentOptions["otherOutputs"] = {},
  module?: string,
): Promise<void> {
  const inputs = locationsOf(plan, "source");
  const outputs = locationsOf(plan, "sink").map((location): NamedOutput => ({
    location,
    subject: "The output",
    use: BY_SINK,
  }));
  if (inputs.filter(({ kind }) => kind === "stdio").length > 1)
    throw new UsageError("Only one input can be standard input.");
  const use = "--dead-letters (the deadLetters option)";
  outputs.push({ location: deadLetters.location, subject: "The dead-letter target", use });
  for (const [name, path] of Object.entries(otherOutputs)) {
    if (path !== undefined) outputs.push({ location: { kind: "file", path }, subject: name, use: name });
  }
  const folders = pathsOf(inputs).map((path) => realPathOf(path) + sep);
  const written = pathsOf(outputs.map(({ location }) => location)).map((path) => filesAt(path, plan));
  const matched = await amongInputs(inputs, written);
  // An output that has yet to be made is none of the files that an input lists now.
  const mayBeListed =
    outputs.some(({ location }) => location?.kind === "stdio") || written.some(([path]) => statusOnceWritten(path));
  let uses: Map<string | undefined, string> | undefined;
  for (const { location, subject, use } of outputs) {
    const identity = location && identityOf(location, STDOUT);
    if (!location || identity === undefined) continue;
    uses ??= (await usesOfInputs(inputs, mayBeListed)).set(module && identityOfFile(module), "the job module");
    if (inputs.some((input) => isTopicOf(input, location))) uses.set(identity, "an input");
    const [path] = pathsOf([location]);
    const isInFolder = matched.has(path) && folders.some((folder) => realPathOf(path).startsWith(folder));
    const otherUse = isInFolder
      ? "in an input folder"
      : (uses.get(identity) ?? (matched.has(path) && "among the files that an input lists"));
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
