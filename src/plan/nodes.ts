// The plan: what a job does, as frozen data. Types are erased here; the builders have checked them.
import type {
  AggregateFunction,
  AsyncContext,
  KeyedFunction,
  ProcessContext,
  Results,
} from "../contracts/callbacks.js";
import type { Sink } from "../contracts/sink.js";
import type { Source } from "../contracts/source.js";
import type { WindowSpec } from "./windows.js";

export type RecordFunction<Out = unknown> = (record: unknown) => Out;

/** A function, or the names of fields. Names let a source check its columns at once, and its rows stay bytes. */
export type Selector = string | readonly string[] | RecordFunction;

export type JoinType = "inner" | "left" | "right" | "full" | "semi" | "anti";

/** How a join turns matches into results. */
export type JoinFunction = Readonly<{
  /** "pair" gives one result for each pair, "pairs" any number for each pair, "group" any number for each group. */
  takes: "pair" | "pairs" | "group";
  /** A function of our own may say that it never reads `context.key`, which then need not be made. */
  call: ((left: unknown, right: unknown, context: unknown) => unknown) & { readonly ignoresKey?: boolean };
}>;

interface WithInputs {
  readonly inputs: readonly PlanNode[];
}

type Node<Kind extends string, Fields> = WithInputs & Readonly<{ kind: Kind } & Fields>;

/** A keyed step has one key, and where it has them one function, for each of its inputs. */
type Keyed = { keys: readonly Selector[] };
type Windowed = Keyed & { window: WindowSpec; allowedLatenessMs: number };
type Joined = Keyed & { type: JoinType; join: JoinFunction };

export type SourceNode = Node<"source", { source: Source<unknown> }>;
export type MapNode = Node<"map" | "flatMap", { call: RecordFunction }>;
export type FilterNode = Node<"filter", { keep: RecordFunction }>;
export type UnionNode = Node<"union", object>;
export type MapAsyncNode = Node<
  "mapAsync",
  { call: (record: unknown, context: AsyncContext) => unknown; concurrency: number; timeoutMs: number }
>;
export type TimestampsNode = Node<
  "timestamps",
  { timestamp: Selector; outOfOrdernessMs: number | undefined; idleAfterMs: number; maxClockSkewMs: number }
>;
export type WindowJoinNode = Node<"windowJoin", Windowed & Joined>;
/** Both bounds are inclusive. */
export type IntervalJoinNode = Node<"intervalJoin", Joined & { lowerMs: number; upperMs: number }>;
export type AsofJoinNode = Node<"asofJoin", Joined & { withinMs: number }>;
export type AggregateNode = Node<"aggregate", Windowed & { aggregate: AggregateFunction<unknown, unknown, unknown> }>;
export type ProcessNode = Node<
  "process",
  Keyed &
    KeyedFunction<unknown, unknown, unknown> & {
      functions: readonly ((record: unknown, context: ProcessContext<unknown, unknown>) => Results<unknown>)[];
    }
>;
export type LateRecordsNode = Node<"lateRecords", object>;
export type SideOutputNode = Node<"sideOutput", { tag: string }>;
export type ForEachNode = Node<"forEach", { call: RecordFunction }>;
export type SinkNode = Node<"sink", { sink: Sink<unknown> }>;

export type JoinNode = WindowJoinNode | IntervalJoinNode | AsofJoinNode;
export type KeyedNode = JoinNode | AggregateNode | ProcessNode;
export type PlanNode =
  | SourceNode
  | MapNode
  | FilterNode
  | UnionNode
  | MapAsyncNode
  | TimestampsNode
  | KeyedNode
  | LateRecordsNode
  | SideOutputNode
  | ForEachNode
  | SinkNode;

export function stepsBefore(node: PlanNode): PlanNode[] {
  return node.inputs.flatMap((input) => [input, ...stepsBefore(input)]);
}

export function isKeyed(node: PlanNode): node is KeyedNode {
  return "keys" in node;
}

/** Whether the join gives a row for a record of this side that has no partner. */
export function keepsUnmatched(type: JoinType, side: "left" | "right"): boolean {
  return type === "full" || type === side || (type === "anti" && side === "left");
}

/** Whether the join gives left records in place of pairs. */
export function givesLeftRecords(type: JoinType): boolean {
  return type === "semi" || type === "anti";
}
