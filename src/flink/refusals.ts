// What cannot run on a cluster, found before anything is submitted.
import type { PlanNode } from "../plan/nodes.js";
import type { Plan } from "../plan/plan.js";
import { quoted, UsageError } from "../util/errors.js";
import { topicOf } from "./stages.js";

function objectionTo(node: PlanNode): string | undefined {
  if (node.kind !== "source" || node.source.anyThread || node.source.anyProcess || topicOf(node.source)) {
    return undefined;
  }
  return (
    "its records come from this process, as those of a channel, an iterable or a pipe do. " +
    "Read a file, a socket, a topic or an array, or a source of your own that declares anyThread"
  );
}

export function refuseWhatCannotRun(plan: Plan): void {
  for (const [node, step] of plan.steps) {
    const objection = objectionTo(node);
    if (objection) throw new UsageError(`The step ${quoted(step.name)} cannot run on Flink: ${objection}.`);
  }
}
