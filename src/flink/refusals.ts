// What cannot run on a cluster, found before anything is submitted.
import type { EnvironmentOptions } from "../api/options.js";
import type { Sink } from "../contracts/sink.js";
import { isKeyed, type PlanNode, stepsBefore } from "../plan/nodes.js";
import { type Plan, usesProcessingTime } from "../plan/plan.js";
import { quoted, UsageError } from "../util/errors.js";
import { topicOf } from "./stages.js";

function isWritable(sink: Sink<never>): boolean {
  return !!(sink.encoding ? sink.location : topicOf(sink));
}

/**
 * After a recovery Flink gives an input that had ended the last watermark of all. If the other inputs then go idle,
 * that becomes the step's, and no later one gets through.
 */
function mayStall(node: PlanNode, plan: Plan): boolean {
  if (!isKeyed(node) || usesProcessingTime(node)) return false;
  const before = stepsBefore(node);
  const ends = (step: PlanNode): boolean => plan.steps.get(step)!.bounded;
  return (
    before.some(ends) && before.some((step) => step.kind === "timestamps" && step.idleAfterMs < Infinity && !ends(step))
  );
}

function objectionTo(node: PlanNode, plan: Plan, parallelism: number): string | undefined {
  const { readsResults, bounded } = plan.steps.get(node)!;
  if (mayStall(node, plan)) {
    return "it has an input that ends and one with idleAfter, which could stop time after a recovery. Leave out idleAfter";
  }
  if (node.kind === "timestamps" && readsResults && !bounded && parallelism > 1) {
    return (
      "it gives live results new timestamps, and a task without results would hold time back for ever. " +
      "Keep the timestamps that they have, or give --parallelism 1"
    );
  }
  if (node.kind === "process") return "keyed process() keeps its state in one process. Use a join or a window";
  if (node.kind === "sink" && !isWritable(node.sink)) {
    return "a cluster writes only to CSV and JSON files, Kafka and print(). For anything else, use forEach()";
  }
  if (node.kind !== "source" || node.source.anyThread || node.source.anyProcess || topicOf(node.source)) {
    return undefined;
  }
  return (
    "its records come from this process, as those of a channel, an iterable or a pipe do. " +
    "Read a file, a socket, a topic or an array, or a source of your own that declares anyThread"
  );
}

export function refuseWhatCannotRun(
  plan: Plan,
  parallelism: number,
  { deadLetters, followClockAfter }: EnvironmentOptions,
): void {
  for (const [node, step] of plan.steps) {
    const objection = objectionTo(node, plan, parallelism);
    if (objection) throw new UsageError(`The step ${quoted(step.name)} cannot run on Flink: ${objection}.`);
  }
  if (typeof deadLetters === "object" && !(deadLetters instanceof URL) && !isWritable(deadLetters)) {
    throw new UsageError("On Flink the dead letters go to a folder, a topic or a function. Give --dead-letters.");
  }
  if (followClockAfter !== undefined) {
    throw new UsageError("On Flink event time cannot follow the clock. Leave out followClockAfter, or use idleAfter.");
  }
}
