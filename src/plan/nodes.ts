// The plan: what a job does, as frozen data. Types are erased here; the builders have checked them.
import type {
  AggregateFunction,
  AsyncContext,
  BroadcastFunction,
  HandlerResults,
  KeyedFunction,
  ProcessContext,
} from "../contracts/callbacks.js";
import type { Sink } from "../contracts/sink.js";
import type { Source } from "../contracts/source.js";
import type { Projection } from "../data/projection.js";
import type { ExactTime } from "../time/exact-time.js";
import type { Condition } from "./condition.js";
import type { Closure, FieldExpr, KeyExpr, RecordFunction, TimeExpr } from "./expr.js";
import type { WindowSpec } from "./windows.js";

export type JoinType = "inner" | "left" | "right" | "full" | "semi" | "anti";

export type WindowRule = Readonly<{ kind: "window"; window: WindowSpec; allowedLatenessMs: number }>;
/** Both bounds are inclusive, and either may be infinite. */
export type IntervalRule = Readonly<{ kind: "interval"; lower: ExactTime; upper: ExactTime }>;
export type AsofDirection = "backward" | "forward" | "nearest";
/** With `exclusive`, a right record at the left one's very time does not count. */
export type AsofRule = Readonly<{ kind: "asof"; within: ExactTime; direction: AsofDirection; exclusive: boolean }>;
/** Which times belong together. TimeRule says what follows from each. */
export type TimeRuleSpec = WindowRule | IntervalRule | AsofRule;

/** The user's function for a join's matches. */
export type JoinFunction = Readonly<{
  kind: "closure";
  /** "pair" gives one result for each pair, "pairs" any number for each pair, "group" any number for each group. */
  takes: "pair" | "pairs" | "group";
  call: (left: unknown, right: unknown, context: unknown) => unknown;
}>;

/** How a join turns matches into results. A semi or anti join gives each left record itself. */
export type JoinOutputSpec =
  JoinFunction | Readonly<{ kind: "projection"; projection: Projection } | { kind: "leftRecord" }>;

interface WithInputs {
  readonly inputs: readonly PlanNode[];
}

type Node<Kind extends string, Fields> = WithInputs & Readonly<{ kind: Kind } & Fields>;

/** A keyed step has one key, and where it has them one function, for each of its inputs. */
type Keyed = { keys: readonly KeyExpr[] };

export type SourceNode = Node<"source", { source: Source<unknown> }>;
export type MapNode = Node<"map" | "flatMap", { call: RecordFunction }>;
export type FilterNode = Node<"filter", { keep: RecordFunction }>;
export type ProjectNode = Node<"project", { projection: Projection }>;
export type UnionNode = Node<"union", object>;
export type MapAsyncNode = Node<
  "mapAsync",
  {
    call: (record: unknown, context: AsyncContext) => unknown;
    concurrency: number;
    timeoutMs: number;
    retries: number;
    retryDelayMs: number;
    cache: Readonly<{ size: number; ttlMs: number }>;
  }
>;
export type TimestampsNode = Node<
  "timestamps",
  { timestamp: TimeExpr; outOfOrdernessMs: number | undefined; idleAfterMs: number; maxClockSkewMs: number }
>;
/** Makes a source's records into the changes of a table. A join whose right input it is, is a look-up. */
export type TableNode = Node<
  "table",
  { key: KeyExpr; timestamp?: TimeExpr; deleted?: FieldExpr | Closure; changes?: "debezium" }
>;
export type JoinNode = Node<
  "join",
  Keyed & {
    rule: TimeRuleSpec;
    type: JoinType;
    condition?: Condition;
    /** Keeps only each left record's earliest partner. */
    first?: boolean;
    output: JoinOutputSpec;
  }
>;
export type AggregateNode = Node<
  "aggregate",
  Keyed & {
    rule: WindowRule;
    aggregate: AggregateFunction<unknown, unknown, unknown>;
    /** True for `reduce`, where the first record of a window is its value. */
    keepsRecords: boolean;
  }
>;
export type ProcessNode = Node<
  "process",
  Keyed &
    KeyedFunction<unknown, unknown, unknown> & {
      functions: readonly ((record: unknown, context: ProcessContext<unknown, unknown>) => HandlerResults<unknown>)[];
      /** With this, the step has a second input, which has no key and which every thread gets whole. */
      broadcast?: BroadcastFunction<unknown, unknown, unknown>;
    }
>;
export type BroadcastNode = ProcessNode & Required<Pick<ProcessNode, "broadcast">>;
export type LateRecordsNode = Node<"lateRecords", object>;
export type SideOutputNode = Node<"sideOutput", { tag: string }>;
export type ForEachNode = Node<"forEach", { call: RecordFunction }>;
export type SinkNode = Node<"sink", { sink: Sink<unknown> }>;

export type KeyedNode = JoinNode | AggregateNode | ProcessNode;
export type PlanNode =
  | SourceNode
  | MapNode
  | FilterNode
  | ProjectNode
  | UnionNode
  | MapAsyncNode
  | TimestampsNode
  | TableNode
  | KeyedNode
  | LateRecordsNode
  | SideOutputNode
  | ForEachNode
  | SinkNode;

export function stepsBefore(node: PlanNode): PlanNode[] {
  return node.inputs.flatMap((input) => [input, ...stepsBefore(input)]);
}

/** Whether all of a step's records have been through a keyed step. */
export function givesOnlyResults(node: PlanNode): boolean {
  return isKeyed(node) || (node.kind !== "source" && node.inputs.every(givesOnlyResults));
}

export function hasBroadcast(node: PlanNode): node is BroadcastNode {
  return node.kind === "process" && node.broadcast !== undefined;
}

/** Undefined for a step that is no look-up. A look-up has the rule of a backward as-of join. */
export function tableOf({ inputs: [, right] }: PlanNode): TableNode | undefined {
  return right?.kind === "table" ? right : undefined;
}

/** Whether the table's changes have times. Otherwise each has the time -Infinity, and so replaces the one before. */
export function isVersioned({ timestamp, changes }: TableNode): boolean {
  return timestamp !== undefined || changes !== undefined;
}

export function looksUpLatest(node: PlanNode): boolean {
  const table = tableOf(node);
  return table !== undefined && !isVersioned(table);
}

/** The inputs from which a step takes its time. A broadcast input or a table is none of them. */
export function inputsOfTime(node: PlanNode): readonly PlanNode[] {
  return hasBroadcast(node) || tableOf(node) ? node.inputs.slice(0, 1) : node.inputs;
}

export function isKeyed(node: PlanNode): node is KeyedNode {
  return node.kind === "join" || node.kind === "aggregate" || node.kind === "process";
}

export function isJoin(node: PlanNode): node is JoinNode {
  return node.kind === "join";
}

export function isCoGroup({ output }: JoinNode): boolean {
  return output.kind === "closure" && output.takes === "group";
}

/** Undefined for a step that has no windows. */
export function windowOf(node: PlanNode): WindowSpec | undefined {
  return (node.kind === "join" || node.kind === "aggregate") && node.rule.kind === "window"
    ? node.rule.window
    : undefined;
}

/** Whether the join gives a row for a record of this side that has no partner. */
export function keepsUnmatched(type: JoinType, side: "left" | "right"): boolean {
  return type === "full" || type === side || (type === "anti" && side === "left");
}

/** Whether each of the join's rows has its left record's time, even if the right record is later. */
export function hasLeftTimes({ rule }: JoinNode): boolean {
  return rule.kind === "asof";
}

/** Whether the join gives left records in place of pairs. */
export function givesLeftRecords(type: JoinType): boolean {
  return type === "semi" || type === "anti";
}
