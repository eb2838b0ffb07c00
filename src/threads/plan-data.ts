// A plan without closures as plain data, from which another thread or process makes the same plan again.
import type { Connector, ConnectorDescriptor } from "../contracts/connector.js";
import type { PlanNode, SinkNode, SourceNode } from "../plan/nodes.js";
import type { Plan, Step } from "../plan/plan.js";
import { quoted, UsageError } from "../util/errors.js";
import { findNonPlain } from "../util/plain-data.js";

export interface PlanData extends Omit<Plan, "steps"> {
  /** In the plan's order. Each names its inputs by their index here. */
  readonly steps: readonly { readonly node: NodeData; readonly inputs: readonly number[]; readonly step: Step }[];
}

interface NodeData {
  readonly kind: PlanNode["kind"];
  /** The node's source or sink, as a descriptor or as a few facts. */
  readonly connector?: Connector;
}

/** Undefined if other threads use the source or sink, and it has no descriptor. Otherwise they need only a few facts. */
function connectorData(node: SourceNode | SinkNode): Connector | undefined {
  const { name, descriptor } = node.kind === "source" ? node.source : node.sink;
  if (descriptor) return { descriptor };
  if (node.kind === "sink") return node.sink.encoding ? undefined : { name };
  const { anyThread, bounded, pausable, emptyIsMissing } = node.source;
  return anyThread ? undefined : ({ name, bounded, pausable, emptyIsMissing } as Connector);
}

function nodeData(node: PlanNode): NodeData {
  if (node.kind === "source" || node.kind === "sink") return { kind: node.kind, connector: connectorData(node) };
  const { inputs: _, ...settings } = node;
  return settings;
}

/** Says why another thread, or a cluster, cannot make the plan again from data. Undefined if it can. */
export function obstacleToCopying({ steps }: Plan, onCluster = false): string | undefined {
  for (const [node, { name }] of steps) {
    const data = nodeData(node);
    if (findNonPlain(data, "")) return `the step ${quoted(name)} has a function`;
    const isMissing = "connector" in data && !(onCluster ? data.connector?.descriptor : data.connector);
    if (isMissing) return `the step ${quoted(name)} has a schema or no descriptor`;
  }
  return undefined;
}

export function planDataOf(plan: Plan, onCluster = false): PlanData {
  const obstacle = obstacleToCopying(plan, onCluster);
  if (obstacle) {
    throw new UsageError(
      `Each ${onCluster ? "task" : "thread"} must build this job itself, since ${obstacle}. Put it in a module, and use ` +
        `${onCluster ? "loadJob(url)" : "runJob(url, { parallelism })"}. A job of named fields and select() needs none.`,
    );
  }
  const nodes = [...plan.steps.keys()];
  const steps = [...plan.steps].map(([node, step]) => ({
    node: nodeData(node),
    inputs: node.inputs.map((input) => nodes.indexOf(input)),
    step,
  }));
  return { ...plan, steps };
}

export type ImportModule = (specifier: string) => Promise<unknown>;

async function connectorOf(descriptor: ConnectorDescriptor, importModule: ImportModule): Promise<unknown> {
  const make = ((await importModule(descriptor.module)) as Record<string, unknown>)[descriptor.export];
  if (typeof make === "function") return make(...descriptor.args) as unknown;
  throw new UsageError(`A descriptor names ${quoted(descriptor.export)}, but its module exports no such function.`);
}

export async function planOfData(data: PlanData, importModule: ImportModule): Promise<Plan> {
  const nodes: PlanNode[] = [];
  for (const { node, inputs } of data.steps) {
    const { connector, ...settings } = node;
    const made = connector?.descriptor ? await connectorOf(connector.descriptor, importModule) : connector;
    const copy = { ...settings, inputs: inputs.map((input) => nodes[input]), ...(!!made && { [node.kind]: made }) };
    nodes.push(Object.freeze(copy) as PlanNode);
  }
  return { ...data, steps: new Map(nodes.map((node, index) => [node, data.steps[index].step])) };
}
