import type { PlanNode, TimestampsNode } from "../../plan/nodes.js";
import type { Graph } from "../../runtime/graph.js";

/** A step that makes watermarks, and how far a stream's watermark trails the newest timestamp there. */
export interface Feeder {
  readonly node: TimestampsNode;
  readonly lagMs: number;
}

export function feedersOf(node: PlanNode, graph: Graph): Feeder[] {
  if (node.kind === "timestamps") return [{ node, lagMs: (node.outOfOrdernessMs ?? 0) + 1 }];
  const heldBackMs = graph.keyed.find((chain) => chain.node === node)?.step.substream.lagMs ?? 0;
  return node.inputs
    .flatMap((input) => feedersOf(input, graph))
    .map((feeder) => ({ node: feeder.node, lagMs: feeder.lagMs + heldBackMs }));
}
