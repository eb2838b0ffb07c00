import type { Batch } from "../data/batch.js";
import { GridAggregate } from "../operators/aggregate/grid-aggregate.js";
import { SessionAggregate } from "../operators/aggregate/session-aggregate.js";
import { type BroadcastChain, broadcastChain, type Place } from "../operators/broadcast/broadcast-chain.js";
import { AsofJoin } from "../operators/join/asof-join.js";
import { BatchJoin } from "../operators/join/batch/batch-join.js";
import { FirstPartnerJoin } from "../operators/join/first-partner-join.js";
import { ForwardAsofJoin } from "../operators/join/forward-asof-join.js";
import { GridWindowJoin } from "../operators/join/grid-window-join.js";
import { IntervalJoin } from "../operators/join/interval-join.js";
import { SessionJoin } from "../operators/join/session-join.js";
import { KeyBy } from "../operators/keyed/key-by.js";
import { KeyedStep, type StepSettings } from "../operators/keyed/keyed-step.js";
import { Restart } from "../operators/keyed/restart.js";
import { type KeyedLogic, type KeyedOperator, KeyedScope } from "../operators/keyed/scope.js";
import { Merge } from "../operators/merge.js";
import type { Operator, StepContext } from "../operators/operator.js";
import { InputOrder } from "../operators/order/input-order.js";
import { Process } from "../operators/process/process.js";
import { ReplayMerge } from "../operators/replay-merge.js";
import { Sort } from "../operators/sort/sort.js";
import { LookupStep } from "../operators/table/lookup-step.js";
import { TableInput } from "../operators/table/table-input.js";
import type { ClockFollower } from "../operators/time/clock-follower.js";
import { ClockMerge } from "../operators/time/clock-merge.js";
import { ProcessingTime } from "../operators/time/processing-time.js";
import {
  type BroadcastNode,
  hasBroadcast,
  isJoin,
  isKeyed,
  type JoinNode,
  type KeyedNode,
  stepsBefore,
  tableOf,
  windowOf,
} from "../plan/nodes.js";
import { feedsSession, type Plan } from "../plan/plan.js";
import { TimeRule } from "../plan/time-rule.js";
import { canFilterRights, strategyOf } from "../planner/strategies.js";
import { KeyTable } from "../state/key-table.js";
import { readsSideOutput } from "./shared-records.js";

/** The operators that one keyed step of the plan becomes, in order, and those of them that the runtime looks into. */
export interface KeyedChain {
  readonly node: KeyedNode;
  readonly operators: readonly Operator[];
  /** One for each input that has a key. */
  readonly inputs: readonly KeyedInput[];
  readonly merge: Merge;
  readonly keyBy: KeyBy;
  readonly step: KeyedOperator;
  readonly usesEventTime: boolean;
  readonly broadcast?: BroadcastChain;
  /** Set for a look-up that is no index join. */
  readonly table?: TableInput;
}

interface KeyedInput {
  /** The operator of the chain that takes its records. */
  readonly reader: Operator;
  /** With several threads, makes the merge that it meets before its records are sent to the threads of their keys. */
  readonly newMerge: () => Merge;
}

export interface ChainSettings {
  readonly plan: Plan;
  readonly context: StepContext;
  /** Set where several threads, or the tasks of a cluster, run the step. */
  readonly place: Place | undefined;
  readonly follower: ClockFollower | undefined;
}

/** What the chains of all strategies have. */
interface Core extends Pick<KeyedChain, "keyBy" | "usesEventTime"> {
  readonly scope: KeyedScope;
  /** Shows the keys of a batch early, for an operator that holds records before they reach `keyBy`. */
  readonly preview: (batch: Batch) => void;
}

type Parts = Omit<KeyedChain, "node" | keyof Core>;

function joinLogicOf(node: JoinNode, scope: KeyedScope): KeyedLogic {
  const rule = new TimeRule(node);
  switch (rule.kind) {
    case "window":
      return new (rule.grid ? GridWindowJoin : SessionJoin)(node, rule, scope);
    case "interval":
      return new (node.first ? FirstPartnerJoin : IntervalJoin)(node, rule, scope);
    case "asof":
      return new (rule.looksAhead ? ForwardAsofJoin : AsofJoin)(node, rule, scope);
  }
}

function logicOf(node: KeyedNode, scope: KeyedScope): KeyedLogic {
  switch (node.kind) {
    case "join":
      return joinLogicOf(node, scope);
    case "aggregate": {
      const rule = new TimeRule(node);
      return new (rule.grid ? GridAggregate : SessionAggregate)(node, rule, scope);
    }
    case "process":
      return new Process(node, scope);
  }
}

/** Whether a step takes its bounded inputs in the order of their watermarks, where one merge can see all of them. */
export function isReplayed({ mode, steps }: Plan, node: KeyedNode): boolean {
  const { bounded } = steps.get(tableOf(node) ? node.inputs[0] : node)!;
  return mode === "streaming" && bounded && steps.get(node)!.timed && windowOf(node)?.time !== "processing";
}

function stepSettingsOf(node: KeyedNode, { usesEventTime }: Core, { plan, context }: ChainSettings): StepSettings {
  const skewsMs = [...plan.steps.keys()].map((step) => (step.kind === "timestamps" ? step.maxClockSkewMs : 0));
  // A record cannot be late for a window of processing time, so after a restart it opens that window anew.
  const restarts = context.outlivesInput && (usesEventTime || tableOf(node));
  return {
    sideIsTimed: node.kind === "process",
    takesChunks: isJoin(node),
    feedsSession: feedsSession(plan, node),
    restart: restarts ? new Restart(context.clock, Math.max(...skewsMs)) : undefined,
  };
}

/** The step's merge, and an input that leads to it. Whichever merge the input meets first follows the clock. */
function mergesOf(node: KeyedNode, core: Core, { plan, context, place, follower }: ChainSettings): [Merge, KeyedInput] {
  const firstMerge = (stepMerge?: Merge): Merge =>
    follower && core.usesEventTime ? new ClockMerge(follower.eventTimeOf(node), stepMerge) : new Merge(stepMerge);
  let merge: Merge;
  // The exchange of a cluster keeps substreams apart, so there the step's own merge is the first.
  if (place && !place.onCluster) merge = new Merge();
  else merge = isReplayed(plan, node) ? new ReplayMerge(context.memory, core.preview) : firstMerge();
  return [merge, { reader: merge, newMerge: () => firstMerge(merge) }];
}

/** `keyBy`, with the sort before it or the clock after it where the step needs one. */
function keyingOperators(node: KeyedNode, { keyBy, scope, preview }: Core, { plan }: ChainSettings): Operator[] {
  const { memory, clock } = scope.context;
  const window = windowOf(node);
  // A record at a session's very end still merges with it, so the session must not fire 1 ms before that record.
  const lagMs = window?.kind === "session" ? 2 : 1;
  if (strategyOf(plan, node) === "sorted") return [new Sort({ lagMs, preview }, memory), keyBy];
  return window?.time === "processing" ? [keyBy, new ProcessingTime(clock, () => scope.dueMs)] : [keyBy];
}

function indexParts(node: JoinNode, { scope, keyBy, preview }: Core, { plan, context, place }: ChainSettings): Parts {
  const followers = [...plan.steps.keys()].filter((next) => next.inputs.includes(node));
  const step = new BatchJoin(node, scope, {
    needsTimes: followers.some((next) => next.kind !== "sink"),
    takeLargeBatches: !place && followers.every((next) => next.kind === "sink" && next.sink.writeRows !== undefined),
  });
  const onLeftKnown = canFilterRights(plan, node)
    ? (left: Iterable<Batch>): void => step.filterRights(() => keyBy.hashesAhead(left))
    : undefined;
  const merge = new InputOrder({ mergesThreads: !!place, preview, onLeftKnown }, context.memory);
  const input = { reader: merge, newMerge: () => new InputOrder({ mergesThreads: false }, context.memory) };
  return { operators: [merge, keyBy, step], inputs: [input, input], merge, step };
}

/** Only the stream passes the merge, so the table has no say in the step's watermark. */
function lookupParts(node: JoinNode, core: Core, settings: ChainSettings): Parts {
  const { steps } = settings.plan;
  const [merge, stream] = mergesOf(node, core, settings);
  const source = steps.get(tableOf(node)!.inputs[0])!;
  const table = new TableInput(merge.substream, source, merge instanceof ReplayMerge ? core.preview : undefined);
  const step = new LookupStep(node, core.scope, table, stepSettingsOf(node, core, settings));
  const operators = [merge, table, ...keyingOperators(node, core, settings), step];
  return { operators, inputs: [stream, { reader: table, newMerge: () => new Merge() }], merge, step, table };
}

function broadcastParts(node: BroadcastNode, core: Core, settings: ChainSettings): Parts {
  const [merge, input] = mergesOf(node, core, settings);
  const { plan, place } = settings;
  const broadcast = broadcastChain(node, plan, core.scope, stepSettingsOf(node, core, settings), place);
  const { gate, step } = broadcast;
  const operators = [merge, ...(gate ? [gate] : []), ...keyingOperators(node, core, settings), step];
  return { operators, inputs: [input], merge, step, broadcast };
}

function partsOf(node: KeyedNode, core: Core, settings: ChainSettings): Parts {
  if (hasBroadcast(node)) return broadcastParts(node, core, settings);
  if (isJoin(node) && strategyOf(settings.plan, node) === "index") return indexParts(node, core, settings);
  if (isJoin(node) && tableOf(node)) return lookupParts(node, core, settings);
  const [merge, input] = mergesOf(node, core, settings);
  const step = new KeyedStep(core.scope, logicOf(node, core.scope), stepSettingsOf(node, core, settings));
  const operators = [merge, ...keyingOperators(node, core, settings), step];
  return { operators, inputs: node.keys.map(() => input), merge, step };
}

export function keyedChain(node: KeyedNode, settings: ChainSettings): KeyedChain {
  const { plan, context, place, follower } = settings;
  const nodes = [...plan.steps.keys()];
  const keys = new KeyTable(
    (live) => parts.step.logic.markKeys(live),
    (live) => parts.step.logic.state.markKeys?.(live),
  );
  const sideIsRead = nodes.some((next) => readsSideOutput(next) && next.inputs[0] === node);
  const scope = new KeyedScope(context, keys, node.keys.length, sideIsRead);
  // A later step that follows the clock must know what this one still owes.
  scope.tracksOwed = !!follower && nodes.some((next) => isKeyed(next) && stepsBefore(next).includes(node));
  const keyBy = new KeyBy(node.keys, context, isJoin(node), scope.ledgers);
  const usesEventTime = plan.steps.get(node)!.timed && windowOf(node)?.time !== "processing";
  const preview = (batch: Batch): void => keyBy.preview(batch, !!place);
  const parts: Parts = partsOf(node, { scope, keyBy, usesEventTime, preview }, settings);
  return { node, keyBy, usesEventTime, ...parts };
}
