import { quoted, UsageError } from "../util/errors.js";
import { isKeyed, type PlanNode, type Selector } from "./nodes.js";
import type { Plan } from "./plan.js";
import type { WindowSpec } from "./windows.js";

function hasState(node: PlanNode): boolean {
  return node.kind === "source" || node.kind === "timestamps" || isKeyed(node);
}

function fieldsOf(selector: Selector): unknown {
  return typeof selector === "function" ? "function" : selector;
}

function windowOf(window: WindowSpec): unknown[] {
  const { kind, time } = window;
  if (kind === "sliding") return [kind, time, window.sizeMs, window.slideMs, window.offsetMs];
  return kind === "session" ? [kind, time, window.gapMs] : [kind, time, window.unit, window.zone];
}

/** The bodies of functions are left out, since they may change between runs. */
function settingsOf(node: PlanNode): unknown[] {
  switch (node.kind) {
    case "timestamps":
      return [fieldsOf(node.timestamp)];
    case "windowJoin":
      return [node.type, node.join.takes === "group", windowOf(node.window), node.allowedLatenessMs];
    case "aggregate":
      return [windowOf(node.window), node.allowedLatenessMs];
    case "intervalJoin":
      return [node.type, node.lowerMs, node.upperMs];
    case "asofJoin":
      return [node.type, String(node.withinMs)];
    case "process":
      return [!!node.onTimer, !!node.onProcessingTimer];
    default:
      return [];
  }
}

/** For each step that has state, by name, all that the state depends on. Checkpoints store these, so they never change. */
export function stepSignatures({ steps }: Plan): Map<string, string> {
  const feeding = (node: PlanNode): string[] =>
    hasState(node) ? [steps.get(node)!.name] : node.inputs.flatMap(feeding);
  const signatures = new Map<string, string>();
  for (const [node, { name }] of steps) {
    const keys = isKeyed(node) ? node.keys.map(fieldsOf) : [];
    if (hasState(node))
      signatures.set(name, JSON.stringify([node.kind, node.inputs.map(feeding), keys, settingsOf(node)]));
  }
  return signatures;
}

/** The same, for a job that has asked for checkpoints, and so must have no two steps that could be mixed up. */
export function signaturesOf(plan: Plan): Map<string, string> {
  const { steps } = plan;
  const signatures = stepSignatures(plan);
  // Their numbers follow the order of the job's lines, and nothing else would show that two had changed places.
  const unnamed = [...steps].flatMap(([node, { name, hasUid }]) => (isKeyed(node) && !hasUid ? [name] : []));
  const twin = unnamed.find((name) =>
    unnamed.some((other) => other !== name && signatures.get(other) === signatures.get(name)),
  );
  if (twin)
    throw new UsageError(
      `A checkpoint could not tell the step ${quoted(twin)} from another like it. Name each with .uid().`,
    );
  return signatures;
}
