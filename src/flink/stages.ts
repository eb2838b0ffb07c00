// How a plan falls into Flink operators. The submitter and every Node process work it out alike.
import type { KafkaSinkOptions, KafkaSourceOptions } from "../connectors/kafka/types.js";
import type { Connector } from "../contracts/connector.js";
import type { Sink } from "../contracts/sink.js";
import {
  hasBroadcast,
  isKeyed,
  type KeyedNode,
  type PlanNode,
  type SinkNode,
  type SourceNode,
  stepsBefore,
} from "../plan/nodes.js";
import { feedsTable, type Plan, streamsAreBounded } from "../plan/plan.js";
import { feedsOnlyLiveBroadcasts } from "../planner/broadcasts.js";

/**
 * A source, a keyed step or a sink of the user's own, and all that follows it up to the next of those. Per-record steps
 * keep nothing between partitions, so those after a union are simply part of each stage that feeds it.
 */
export interface Stage {
  readonly root: SourceNode | KeyedNode | SinkNode;
  /** Each comes after its inputs. */
  readonly steps: readonly PlanNode[];
  /** The roots of the stages that take its records. */
  readonly feeds: readonly PlanNode[];
}

/** Whether it is none of those that Flink's own sinks stand in for: files of lines, print() and topics. */
export function isOwnSink(sink: Sink<never>): boolean {
  return !(sink.encoding ? sink.location : topicOf(sink));
}

function isRoot(node: PlanNode): node is Stage["root"] {
  return node.kind === "source" || isKeyed(node) || (node.kind === "sink" && isOwnSink(node.sink));
}

export function stagesOf(plan: Plan): Stage[] {
  const nodes = [...plan.steps.keys()];
  return nodes.filter(isRoot).map((root) => {
    const reached = new Set<PlanNode>([root]);
    const feeds: PlanNode[] = [];
    for (const node of nodes) {
      if (!node.inputs.some((input) => reached.has(input))) continue;
      if (isRoot(node)) feeds.push(node);
      else reached.add(node);
    }
    return { root, steps: [...reached].slice(1), feeds };
  });
}

export function makes({ root, steps }: Stage, node: PlanNode): boolean {
  return root === node || steps.includes(node);
}

/** Whether a keyed stage has given its results new timestamps by the time they leave this step. */
export function restamps(stage: Stage, node: PlanNode): boolean {
  if (!isKeyed(stage.root) || !stage.steps.includes(node)) return false;
  return node.kind === "timestamps" || node.inputs.some((input) => restamps(stage, input));
}

/** Whether records that leave a stage at this step show that a later stage, or another task of the same, gets some too. */
export function wakes(stage: Stage, node: PlanNode, woken: Stage): boolean {
  const timeSteps = [node, ...stepsBefore(node)].filter(
    (step) => step === stage.root || (step.kind === "timestamps" && makes(stage, step)),
  );
  return stage === woken || timeSteps.every((step) => stepsBefore(woken.root).includes(step));
}

export function isBroadcast(node: PlanNode, input: number): boolean {
  return hasBroadcast(node) && input === 1;
}

export function broadcastsTo(stage: Stage, node: PlanNode): boolean {
  return node.inputs.some((from, input) => isBroadcast(node, input) && makes(stage, from));
}

/** The sinks that Flink writes. Frames name one by its place here, and the dead letters come after the last. */
export function sinksOf(plan: Plan): SinkNode[] {
  return [...plan.steps.keys()].flatMap((node) => (node.kind === "sink" && !isRoot(node) ? [node] : []));
}

/**
 * Whether the source ends on Flink. A local run stops its live tables once its streams have ended, but here no such news
 * can travel upstream. So beside bounded streams alone, a live table ends at the current end that it has as the job starts.
 */
export function endsOnFlink(plan: Plan, { source }: SourceNode): boolean {
  return !!source.bounded || streamsAreBounded(plan);
}

/** Whether other steps wait until a live source has been read up to its current end. */
export function catchesUp(plan: Plan, node: SourceNode): boolean {
  return feedsTable(plan, node) || feedsOnlyLiveBroadcasts(plan, node);
}

/** Whether it matters to the job if a live source has given all that it has. */
export function watchesSilence(plan: Plan, node: SourceNode, followsClock: boolean): boolean {
  const { steps } = stagesOf(plan).find(({ root }) => root === node)!;
  const cares = (step: PlanNode): boolean =>
    step.kind === "timestamps" && (followsClock || step.idleAfterMs < Infinity);
  return !endsOnFlink(plan, node) && (catchesUp(plan, node) || steps.some(cares));
}

export function topicOf({ location }: Connector): (KafkaSourceOptions & KafkaSinkOptions) | undefined {
  return location?.kind === "kafka" ? location.options : undefined;
}

/** If it differs between two processes, they have not built the same job. */
export function outlineOf({ steps }: Plan): string {
  return JSON.stringify([...steps].map(([node, { name }]) => [name, node.kind, node.inputs.length]));
}
