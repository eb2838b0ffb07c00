import type { Sink } from "../../contracts/sink.js";
import type { Substream } from "../../data/substream.js";
import { KeyRouter } from "../../operators/exchange/key-router.js";
import { Merge } from "../../operators/merge.js";
import type { Operator, StepContext } from "../../operators/operator.js";
import { InputOrder } from "../../operators/order/input-order.js";
import { copyRowsOperator } from "../../operators/per-record.js";
import type { ClockFollower } from "../../operators/time/clock-follower.js";
import { isClosure } from "../../plan/expr.js";
import { inputsOfTime, isKeyed, type PlanNode, type SinkNode, stepsBefore } from "../../plan/nodes.js";
import { isIndexJoin } from "../../planner/strategies.js";
import type { Fragment } from "../../runtime/fragment.js";
import { isReplayed } from "../../runtime/keyed-chain.js";
import { SplitReader } from "../../runtime/split-reader.js";
import type { RecordCodec } from "../../storage/records.js";
import {
  broadcastsTo,
  endsOnFlink,
  isBroadcast,
  makes,
  restamps,
  sinksOf,
  type Stage,
  stagesOf,
  topicOf,
  wakes,
} from "../stages.js";
import { frameSink } from "./frame-sinks.js";
import { Inlet, type Sender } from "./inlet.js";
import { partitionerFor } from "./key-groups.js";
import { Outlet } from "./outlet.js";
import { partitionNumberOf } from "./partitions.js";
import { EVERY_TASK, senderName, Shuffle, type Target } from "./shuffle.js";
import type { Setup } from "./setup.js";

/** One stage as a fragment of the plan: its ends are Flink's shuffle and Flink's sinks. */
export class Ends implements Fragment {
  readonly steps: ReadonlySet<PlanNode>;
  readonly stage: Stage;
  /** By input of the stage's first step. That is also the number of its channel. */
  readonly inlets: Inlet[] = [];
  readonly outlets: Outlet[] = [];
  shuffle!: Shuffle;
  private readonly stages: readonly Stage[];

  constructor(
    private readonly setup: Setup,
    readonly nextReader?: Fragment["nextReader"],
  ) {
    this.stages = stagesOf(setup.plan);
    this.stage = this.stages[setup.place.stage];
    this.steps = new Set([this.stage.root, ...this.stage.steps]);
  }

  transportOf(codec: RecordCodec, wake: () => void): Shuffle {
    const targets = this.stage.feeds.map((node) => this.targetOf(node));
    return (this.shuffle = new Shuffle(this.setup.place, targets, this.setup.pipe, codec, wake));
  }

  inletOf(node: PlanNode, input: number, context: StepContext, follower?: ClockFollower): Inlet | undefined {
    if (node !== this.stage.root) return undefined;
    // A sink keeps no time, and so need not know its senders.
    const stages = this.stages.filter((stage) => isKeyed(node) && makes(stage, node.inputs[input]));
    const senders = stages.flatMap((stage) => this.sendersOf(stage));
    const inlet = (this.inlets[input] = new Inlet(input, new Map(senders), this.setup.place.subtask, context));
    if (input < inputsOfTime(node).length) follower?.remote.set(node.inputs[input], inlet.time);
    return inlet;
  }

  outletOf(
    node: PlanNode,
    input: number,
    context: StepContext,
    follower?: ClockFollower,
  ): { before: Operator[]; outlet: Outlet } {
    const { plan, place } = this.setup;
    const { root } = this.stage;
    const key = isKeyed(node) ? node.keys.at(input) : undefined;
    const givesTime = key !== undefined && input < inputsOfTime(node).length;
    const replays = givesTime && isKeyed(node) && isReplayed(plan, node);
    // A replay takes turns among all substreams, and `levelNewTimestamps` raises some and not others.
    const keepsApart = replays || (givesTime && plan.mode === "streaming" && restamps(this.stage, node.inputs[input]));
    const settings = {
      target: this.targetOf(node),
      input,
      receivers: isBroadcast(node, input) ? [EVERY_TASK] : this.tasksOf(node),
      router: key && new KeyRouter(key, partitionerFor(place.parallelism, place.subtask)),
      takesChunks: !key || !isClosure(key),
      rankOf: keepsApart ? (substream: Substream) => this.rankOf(substream) : undefined,
      mayGainInput: root.kind === "source" && !endsOnFlink(plan, root) && topicOf(root.source) !== undefined,
      gathers: root.kind === "source" && !!root.source.bounded && !topicOf(root.source),
      tellsStatus: givesTime && !replays,
      timeOf: follower && (() => follower.timeOf(node.inputs[input])),
      isTable: node.inputs[input].kind === "table",
    };
    const outlet = new Outlet(this.shuffle, settings, context);
    this.outlets.push(outlet);
    if (!isIndexJoin(plan, node)) return { before: keepsApart ? [] : [new Merge()], outlet };
    const copies = root.kind === "source" ? [] : [copyRowsOperator(context)];
    return { before: [...copies, new InputOrder({ mergesThreads: false }, context.memory)], outlet };
  }

  sinkOf(node: SinkNode): Sink<unknown> {
    if (node === this.stage.root) return node.sink;
    return frameSink(node.sink, sinksOf(this.setup.plan).indexOf(node), this.setup);
  }

  /** Call it at a barrier, before the subtask settles. */
  async levelNewTimestamps(): Promise<void> {
    const { root } = this.stage;
    if (!isKeyed(root) || isReplayed(this.setup.plan, root)) return;
    for (const [input, from] of inputsOfTime(root).entries()) {
      for (const stage of this.stages.filter((each) => restamps(each, from)))
        await this.shuffle.deliver(input, this.inlets[input].level(this.namesOf(stage)));
    }
  }

  /** The names of the tasks of a stage that feeds this keyed one, and so has as many. */
  private namesOf(stage: Stage): string[] {
    return this.tasksOf(this.stage.root).map((task) => senderName(this.stages.indexOf(stage), task));
  }

  private sendersOf(stage: Stage): [name: string, Sender][] {
    const names = this.namesOf(stage);
    const peers = inputsOfTime(this.stage.root).flatMap((from, input) =>
      this.stages.flatMap((other) =>
        makes(other, from) && wakes(other, from, stage) ? { input, names: this.namesOf(other) } : [],
      ),
    );
    const hasBusyPeer = (): boolean => peers.some((peer) => this.inlets[peer.input].isBusy(peer.names));
    const ofKeyedStep = isKeyed(stage.root) ? { siblings: names, hasBusyPeer } : {};
    const { name: step } = this.setup.plan.steps.get(stage.root)!;
    return names.map((name, task) => [name, { label: `task ${task + 1} of ${step}`, ...ofKeyedStep }]);
  }

  private tasksOf(node: PlanNode): number[] {
    return Array.from({ length: this.targetOf(node).tasks }, (_, task) => task);
  }

  /** A sink of the user's own has one instance, as in a local run. */
  private targetOf(node: PlanNode): Target {
    const stage = this.stages.findIndex(({ root }) => root === node);
    const takesBroadcast = broadcastsTo(this.stage, node);
    return { stage, tasks: isKeyed(node) ? this.setup.place.parallelism : 1, takesBroadcast };
  }

  /** A local run opens partitions in the order of their numbers, and a step's results with the first that feeds it. */
  private rankOf({ partition }: Substream): number {
    const { plan, launch } = this.setup;
    if (partition instanceof SplitReader) return partition.number;
    const sources = stepsBefore(this.stage.root).filter(({ kind }) => kind === "source");
    return Math.min(...sources.map((source) => partitionNumberOf(launch, plan.steps.get(source)!.name, 0)));
  }
}
