import type { SinkLedger } from "../data/ledger.js";
import type { BroadcastChain } from "../operators/broadcast/broadcast-chain.js";
import { BroadcastExchange } from "../operators/exchange/broadcast-exchange.js";
import { Gather, GatherLines, type LineSink } from "../operators/exchange/gather.js";
import { KeyExchange } from "../operators/exchange/key-exchange.js";
import { OrderedGather } from "../operators/exchange/ordered-gather.js";
import type { Merge } from "../operators/merge.js";
import type { Exchange, Operator, StepContext } from "../operators/operator.js";
import { ForEach, sinkOperator } from "../operators/outputs.js";
import { copyRowsOperator } from "../operators/per-record.js";
import type { ClockFollower } from "../operators/time/clock-follower.js";
import {
  type ForEachNode,
  givesOnlyResults,
  isKeyed,
  type KeyedNode,
  type PlanNode,
  type SinkNode,
} from "../plan/nodes.js";
import type { Plan } from "../plan/plan.js";
import { followsIndexJoin } from "../planner/strategies.js";
import type { Transport } from "../transport/transport.js";
import type { Fragment } from "./fragment.js";
import { type KeyedChain, keyedChain } from "./keyed-chain.js";
import { readsSideOutput, SharedRecords } from "./shared-records.js";
import { ManagedSink } from "./sinks.js";
import { stepOperators } from "./step-operators.js";

export interface Edge {
  readonly to: Vertex;
  readonly input: number;
}

export interface Vertex {
  readonly operator: Operator;
  /** What checkpoints call its state. */
  readonly stateName: string;
  readonly isSink: boolean;
  /** The first channel that comes after it in the plan. */
  readonly nextChannel: number;
  readonly next: Edge[];
  readonly sideNext: Edge[];
  /** Set where several of `next` share its records, or one holds them. */
  shared: SharedRecords | undefined;
}

interface Entry {
  readonly vertex: Vertex;
  readonly merge: Merge;
}

/** A keyed step as it is wired in. */
export interface KeyedVertices extends KeyedChain {
  /** Of the step itself. */
  readonly vertex: Vertex;
  /** For each input, the first merge that its substreams meet on this thread. */
  readonly entries: readonly Entry[];
}

/** The operators of a plan, wired together. */
export class Graph {
  /** Each comes after all that feed it. */
  readonly vertices: Vertex[] = [];
  readonly keyed: KeyedVertices[] = [];
  /** Between threads, by number. */
  readonly channels: { vertex: Vertex; exchange: Exchange }[] = [];
  readonly sinks: ManagedSink<unknown>[] = [];
  readonly sinkLedgers: SinkLedger[] = [];
  private readonly lastVertices = new Map<PlanNode, Vertex>();
  /** The lines to other threads that run the same steps. A fragment has none, and exchanges records at its ends. */
  private readonly transport: Transport | undefined;

  constructor(
    private readonly plan: Plan,
    contextOf: (node: PlanNode) => StepContext,
    private readonly follower: ClockFollower | undefined,
    private readonly place: Transport | undefined,
    private readonly fragment?: Fragment,
  ) {
    const transport = (this.transport = fragment ? undefined : place);
    for (const node of plan.steps.keys()) {
      const context = contextOf(node);
      const given = node.inputs.map(
        (from) => this.lastVertices.get(from)?.[readsSideOutput(node) ? "sideNext" : "next"],
      );
      if (fragment && !fragment.steps.has(node)) {
        given.forEach(
          (edges, input) => edges && this.addOutlet(fragment.outletOf(node, input, context, follower), edges, context),
        );
        continue;
      }
      const inputs = given.map(
        (edges, input) => edges ?? this.addInlet(fragment!.inletOf(node, input, context, follower), context),
      );
      if (isKeyed(node)) this.addKeyed(node, inputs, context);
      else if (node.kind === "sink" || node.kind === "forEach") this.addSink(node, inputs, context);
      else this.addChain(stepOperators(node, plan, context, follower, transport), inputs, context);
      this.lastVertices.set(node, this.vertices.at(-1)!);
      this.vertexOf(node).shared = SharedRecords.of(plan, node);
    }
  }

  vertexOf(node: PlanNode): Vertex {
    return this.lastVertices.get(node)!;
  }

  private addChain(
    operators: readonly Operator[],
    inputs: readonly Edge[][],
    { name }: StepContext,
    isSink = false,
  ): Vertex[] {
    let feeders = inputs;
    return operators.map((operator) => {
      const stateName = `${name}/${operator.stateName}`;
      const vertex: Vertex = {
        operator,
        stateName,
        isSink,
        nextChannel: this.channels.length,
        next: [],
        sideNext: [],
        shared: undefined,
      };
      feeders.forEach((edges, input) => edges.push({ to: vertex, input }));
      feeders = [vertex.next];
      this.vertices.push(vertex);
      return vertex;
    });
  }

  /** Gives the edges that leave it. */
  private addChannel(exchange: Exchange, input: Edge[], context: StepContext): Edge[] {
    const [vertex] = this.addChain([exchange], [input], context);
    this.channels.push({ vertex, exchange });
    return vertex.next;
  }

  private addInlet(inlet: Exchange | undefined, context: StepContext): Edge[] {
    return inlet ? this.addChannel(inlet, [], context) : [];
  }

  private addOutlet({ before, outlet }: ReturnType<Fragment["outletOf"]>, input: Edge[], context: StepContext): void {
    this.addChannel(outlet, this.addChain(before, [input], context).at(-1)?.next ?? input, context);
  }

  private addKeyed(node: KeyedNode, inputs: readonly Edge[][], context: StepContext): void {
    const { plan, transport, follower } = this;
    const place = this.place && { thread: this.place.thread, onCluster: !!this.fragment };
    const chain = keyedChain(node, { plan, context, place, follower });
    const own = chain.inputs.map((_, side) => this.withOwnRows(node.inputs[side], inputs[side], context));
    const exchanges = transport && own.map((edges, side) => this.addKeyExchange(transport, chain, side, edges));
    const broadcast = chain.broadcast && this.addBroadcast(chain.broadcast, inputs[1], context);
    const vertices = this.addChain(chain.operators, [], context);
    const vertexOf = (reader: Operator): Vertex => vertices[chain.operators.indexOf(reader)];
    for (const [side, { reader }] of chain.inputs.entries())
      (exchanges?.[side].edges ?? own[side]).push({ to: vertexOf(reader), input: side });
    for (const reader of chain.broadcast?.readers ?? []) broadcast!.push({ to: vertexOf(reader), input: 1 });
    const entries = exchanges ?? own.map(() => ({ vertex: vertices[0], merge: chain.merge }));
    this.keyed.push({ ...chain, vertex: vertices.at(-1)!, entries });
  }

  /** In batch mode a keyed step holds all its input, so it gets copies of an earlier step's rows, which are only lent. */
  private withOwnRows(from: PlanNode, input: Edge[], context: StepContext): Edge[] {
    const { plan, fragment } = this;
    const copies = !fragment && plan.mode === "batch" && (isKeyed(from) || plan.steps.get(from)!.readsResults);
    return copies ? this.addChain([copyRowsOperator(context)], [input], context)[0].next : input;
  }

  /** Gives the merge before the exchange, and the edges that leave the exchange. */
  private addKeyExchange(
    transport: Transport,
    { node, inputs, keyBy, step }: KeyedChain,
    side: number,
    input: Edge[],
  ): Entry & { edges: Edge[] } {
    const { context } = step.scope;
    const merge = inputs[side].newMerge();
    const [vertex] = this.addChain([merge], [input], context);
    const settings = {
      channel: this.channels.length,
      key: node.keys[side],
      merge,
      onFirstKey: (key: unknown): void => keyBy.hearKey(key, side),
      copiesOwnRows: this.plan.mode === "batch",
      takesResults: givesOnlyResults(node.inputs[side]),
    };
    const edges = this.addChannel(new KeyExchange(transport, settings, context), vertex.next, context);
    return { vertex, merge, edges };
  }

  /** Gives the edges by which every thread gets all of the input, in one order. */
  private addBroadcast({ order, state }: BroadcastChain, input: Edge[], context: StepContext): Edge[] {
    const { transport } = this;
    const exchanged = (direction: "toFirst" | "fromFirst", edges: Edge[]): Edge[] =>
      transport
        ? this.addChannel(new BroadcastExchange(transport, this.channels.length, direction), edges, context)
        : edges;
    const [ordered] = this.addChain([order], [exchanged("toFirst", input)], context);
    return this.addChain([state], [exchanged("fromFirst", ordered.next)], context)[0].next;
  }

  private addSink(node: SinkNode | ForEachNode, [input]: readonly Edge[][], context: StepContext): void {
    const { transport } = this;
    const { name } = context;
    let operator: Operator;
    let lines: LineSink | undefined;
    if (node.kind === "forEach") {
      this.sinkLedgers.push({ name, written: 0, counts: {} });
      operator = new ForEach(node.call, this.sinkLedgers.at(-1)!, context);
    } else {
      const sink = new ManagedSink(name, this.fragment?.sinkOf(node) ?? node.sink, () => context.inputSchemas()[0]);
      this.sinks.push(sink);
      this.sinkLedgers.push(sink.ledger);
      operator = sinkOperator((results, setAside) => sink.write(results, setAside), context);
      lines = sink.encoding;
    }
    const gather = transport && this.gatherFor(node, transport, lines, context);
    this.addChain([operator], [gather ? this.addChannel(gather, input, context) : input], context, true);
  }

  private gatherFor(node: PlanNode, transport: Transport, lines: LineSink | undefined, context: StepContext): Exchange {
    const channel = this.channels.length;
    if (followsIndexJoin(this.plan, node)) return new OrderedGather(transport, channel, context, lines);
    return lines ? new GatherLines(transport, channel, lines) : new Gather(transport, channel);
  }
}
