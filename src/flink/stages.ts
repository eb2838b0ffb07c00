// How a plan falls into Flink operators. The submitter and every Node process work it out alike.
import type { KafkaSinkOptions, KafkaSourceOptions } from "../connectors/kafka/types.js";
import { isKeyed, type KeyedNode, type PlanNode, type SinkNode, type SourceNode } from "../plan/nodes.js";
import type { Plan } from "../plan/plan.js";
import type { Connector } from "../contracts/connector.js";

/**
 * A source or keyed step, and all that follows it up to the next keyed steps and the sinks. Per-record steps keep
 * nothing between partitions, so those after a union are simply part of each stage that feeds it.
 */
export interface Stage {
  readonly root: SourceNode | KeyedNode;
  /** Each comes after its inputs. */
  readonly steps: readonly PlanNode[];
  readonly feeds: readonly KeyedNode[];
}

export function stagesOf(plan: Plan): Stage[] {
  const nodes = [...plan.steps.keys()];
  const roots = nodes.filter((node) => node.kind === "source" || isKeyed(node));
  return roots.map((root) => {
    const reached = new Set<PlanNode>([root]);
    const feeds: KeyedNode[] = [];
    for (const node of nodes) {
      if (!node.inputs.some((input) => reached.has(input))) continue;
      if (isKeyed(node)) feeds.push(node);
      else reached.add(node);
    }
    return { root, steps: [...reached].slice(1), feeds };
  });
}

/** Frames name a sink by its place here. The dead letters come after the last. */
export function sinksOf(plan: Plan): SinkNode[] {
  return [...plan.steps.keys()].filter((node) => node.kind === "sink");
}

export function topicOf({ location }: Connector): (KafkaSourceOptions & KafkaSinkOptions) | undefined {
  return location?.kind === "kafka" ? location.options : undefined;
}

/** If it differs between two processes, they have not built the same job. */
export function outlineOf({ steps }: Plan): string {
  return JSON.stringify([...steps].map(([node, { name }]) => [name, node.kind, node.inputs.length]));
}
