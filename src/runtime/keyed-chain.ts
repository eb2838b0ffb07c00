import type { Batch } from "../data/batch.js";
import { bulkJoinFor } from "../operators/bulk/bulk-join.js";
import { ProcessingTime } from "../operators/time/processing-time.js";
import { KeyBy } from "../operators/keyed/key-by.js";
import { AsofJoin } from "../operators/join/asof-join.js";
import { GridAggregate } from "../operators/aggregate/grid-aggregate.js";
import { GridWindowJoin } from "../operators/join/grid-window-join.js";
import { IntervalJoin } from "../operators/join/interval-join.js";
import { KeyedStep } from "../operators/keyed/keyed-step.js";
import { Process } from "../operators/process/process.js";
import { type KeyedLogic, KeyedScope } from "../operators/keyed/scope.js";
import { SessionAggregate } from "../operators/aggregate/session-aggregate.js";
import { SessionJoin } from "../operators/join/session-join.js";
import { Merge } from "../operators/merge.js";
import type { Operator, StepContext } from "../operators/operator.js";
import { ReplayMerge } from "../operators/replay-merge.js";
import { Sort } from "../operators/sort/sort.js";
import type { KeyedNode } from "../plan/nodes.js";
import { feedsKeyedStep, feedsSession, type Plan } from "../plan/plan.js";
import type { WindowSpec } from "../plan/windows.js";
import { KeyTable } from "../state/key-table.js";
import { calendarGrid, slidingGrid, type WindowGrid } from "../time/window-grid.js";

/** The operators that one keyed step of the plan becomes, in order, and those of them that the runtime looks into. */
export interface KeyedChain {
  readonly node: KeyedNode;
  readonly operators: readonly Operator[];
  readonly merge: Merge;
  readonly keyBy: KeyBy;
  readonly step: KeyedStep;
  readonly usesEventTime: boolean;
}

function gridOf(window: Exclude<WindowSpec, { kind: "session" }>): WindowGrid {
  if (window.kind === "calendar") return calendarGrid(window.unit, window.zone);
  return slidingGrid(window.sizeMs, window.slideMs, window.offsetMs);
}

function logicOf(node: KeyedNode, scope: KeyedScope): KeyedLogic {
  switch (node.kind) {
    case "windowJoin":
      if (node.window.kind === "session") return new SessionJoin(node, node.window.gapMs, scope);
      return new GridWindowJoin(node, gridOf(node.window), scope);
    case "aggregate":
      if (node.window.kind === "session") return new SessionAggregate(node, node.window.gapMs, scope);
      return new GridAggregate(node, gridOf(node.window), scope);
    case "intervalJoin":
      return new IntervalJoin(node, scope);
    case "asofJoin":
      return new AsofJoin(node, scope);
    case "process":
      return new Process(node, scope);
  }
}

export function keyedChain(
  node: KeyedNode,
  plan: Plan,
  context: StepContext,
  sideIsRead: boolean,
  isShared: boolean,
): KeyedChain {
  const window = "window" in node ? node.window : undefined;
  const { timed, bounded } = plan.steps.get(node)!;
  const usesEventTime = timed && window?.time !== "processing";
  const keys = new KeyTable(
    (live) => step.logic.markKeys(live),
    (live) => step.logic.state.markKeys?.(live),
  );
  const scope = new KeyedScope(context, keys, node.inputs.length, sideIsRead);
  const isSorted = usesEventTime && plan.mode === "batch";
  const isOrderFree = (isShared || plan.mayReorderKeys) && !feedsKeyedStep(plan, node);
  const bulk = isSorted && isOrderFree ? bulkJoinFor(node, scope) : undefined;
  const step: KeyedStep = new KeyedStep(
    scope,
    logicOf(node, scope),
    node.kind === "process",
    "join" in node,
    feedsSession(plan, node),
    bulk,
  );
  const merge =
    usesEventTime && bounded && plan.mode === "streaming" && !isShared
      ? new ReplayMerge(context.memory.codec)
      : new Merge();
  const operators: Operator[] = [merge];
  const keyBy = new KeyBy(node.keys, context, "join" in node);
  // A record at a session's very end still merges with it, so the session must not fire 1 ms before that record.
  const lagMs = window?.kind === "session" ? 2 : 1;
  // The order of equal times changes only the order of a join's pairs, unless another step sees that.
  const givesPairs = "join" in node && node.kind !== "asofJoin" && node.join.takes !== "group";
  const sort = {
    lagMs,
    ordersTies: !givesPairs || feedsKeyedStep(plan, node),
    preview: (batch: Batch) => keyBy.preview(batch, isShared),
    bulk,
  };
  if (isSorted) operators.push(new Sort(sort, context.memory));
  operators.push(keyBy);
  if (window?.time === "processing") operators.push(new ProcessingTime(context.clock, () => scope.dueMs));
  return { node, operators: [...operators, step], merge, keyBy, step, usesEventTime };
}
