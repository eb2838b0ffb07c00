// The builders of keyed steps. They work on erased types; `streams.ts` gives users the exact ones.
import { checkOptions, checkSyncFunction } from "../util/arguments.js";
import type { AggregateFunction } from "../contracts/callbacks.js";
import { type Duration, durationMs, nonNegativeMs } from "../time/duration.js";
import { UsageError } from "../util/errors.js";
import type { JoinFunction, JoinType, KeyedNode, PlanNode, ProcessNode, Selector } from "../plan/nodes.js";
import type { WindowSpec } from "../plan/windows.js";

/** The keyed inputs of a step, and the way to make a stream of the step once it is complete. */
export interface KeyedInputs {
  readonly inputs: readonly PlanNode[];
  readonly keys: readonly Selector[];
  readonly toStream: (node: KeyedNode) => unknown;
}

type Call = JoinFunction["call"];

const leftRecord: Call = Object.assign((left: unknown) => left, { ignoresKey: true });

function windowSettings(window: WindowSpec, lateness: Duration): { window: WindowSpec; allowedLatenessMs: number } {
  if (typeof window?.kind !== "string") {
    throw new UsageError('window() needs a window, such as tumbling("5s"), sliding("5s", "1s") or session("30s").');
  }
  const allowedLatenessMs = nonNegativeMs(lateness, "allowedLateness()");
  // Nothing is late in processing time.
  return { window, allowedLatenessMs: window.time === "event" ? allowedLatenessMs : 0 };
}

/** The methods that choose a join's type and finish it. */
function joinMethods(
  type: JoinType,
  retype: (type: JoinType) => object,
  finish: (type: JoinType, join: JoinFunction) => unknown,
): object {
  return {
    leftOuter: () => retype("left"),
    rightOuter: () => retype("right"),
    fullOuter: () => retype("full"),
    semi: () => finish("semi", { takes: "pair", call: leftRecord }),
    anti: () => finish("anti", { takes: "pair", call: leftRecord }),
    apply: (call: Call) => finish(type, { takes: "pair", call: checkSyncFunction(call, "apply()") }),
  };
}

export function windowJoin(keyed: KeyedInputs, window: WindowSpec, lateness: Duration, type: JoinType): object {
  const { toStream, ...inputs } = keyed;
  const settings = windowSettings(window, lateness);
  return {
    allowedLateness: (allowed: Duration) => windowJoin(keyed, window, allowed, type),
    ...joinMethods(
      type,
      (other) => windowJoin(keyed, window, lateness, other),
      (final, join) => toStream({ kind: "windowJoin", ...inputs, ...settings, type: final, join }),
    ),
  };
}

export function coGroup(keyed: KeyedInputs, window: WindowSpec, lateness: Duration): object {
  const { toStream, ...inputs } = keyed;
  const settings = windowSettings(window, lateness);
  return {
    allowedLateness: (allowed: Duration) => coGroup(keyed, window, allowed),
    apply: (call: Call) => {
      const join = { takes: "group", call: checkSyncFunction(call, "apply()") } as const;
      return toStream({ kind: "windowJoin", ...inputs, ...settings, type: "full", join });
    },
  };
}

interface Bounds {
  readonly lowerMs: number;
  readonly upperMs: number;
  readonly lowerExclusive?: boolean;
  readonly upperExclusive?: boolean;
}

export function between(keyed: KeyedInputs, lower: Duration, upper: Duration): object {
  const bounds = { lowerMs: durationMs(lower, "The lower bound"), upperMs: durationMs(upper, "The upper bound") };
  if (bounds.lowerMs > bounds.upperMs) {
    throw new UsageError(`The bounds are in the wrong order: ${lower} is above ${upper}. Give the lower one first.`);
  }
  return intervalJoin(keyed, bounds, "inner");
}

function intervalJoin(keyed: KeyedInputs, bounds: Bounds, type: JoinType): object {
  const { toStream, ...inputs } = keyed;
  const lowerMs = bounds.lowerMs + (bounds.lowerExclusive ? 1 : 0);
  const upperMs = bounds.upperMs - (bounds.upperExclusive ? 1 : 0);
  const finish = (final: JoinType, join: JoinFunction): unknown =>
    toStream({ kind: "intervalJoin", ...inputs, lowerMs, upperMs, type: final, join });
  return {
    lowerBoundExclusive: () => intervalJoin(keyed, { ...bounds, lowerExclusive: true }, type),
    upperBoundExclusive: () => intervalJoin(keyed, { ...bounds, upperExclusive: true }, type),
    process: (call: Call) => finish(type, { takes: "pairs", call: checkSyncFunction(call, "process()") }),
    ...joinMethods(type, (other) => intervalJoin(keyed, bounds, other), finish),
  };
}

export function asofJoin(keyed: KeyedInputs, withinMs: number, type: "inner" | "left"): object {
  const { toStream, ...inputs } = keyed;
  return {
    within: (age: Duration) => asofJoin(keyed, nonNegativeMs(age, "within()"), type),
    leftOuter: () => asofJoin(keyed, withinMs, "left"),
    apply: (call: Call) => {
      const join = { takes: "pair", call: checkSyncFunction(call, "apply()") } as const;
      return toStream({ kind: "asofJoin", ...inputs, withinMs, type, join });
    },
  };
}

type Aggregate = AggregateFunction<unknown, unknown, unknown>;

/** The accumulator is a list of no record or one, since any value may be a record. */
function reducing(
  combine: (soFar: unknown, record: unknown) => unknown,
): AggregateFunction<unknown, unknown[], unknown> {
  return {
    createAccumulator: () => [],
    add: (record, soFar) => [soFar.length === 0 ? record : combine(soFar[0], record)],
    merge: ([earlier], [later]) => [combine(earlier, later)],
    getResult: ([result]) => result,
  };
}

export function windowed(keyed: KeyedInputs, window: WindowSpec, lateness: Duration): object {
  const { toStream, ...inputs } = keyed;
  const settings = windowSettings(window, lateness);
  const finish = (aggregate: Aggregate): unknown => {
    checkOptions(aggregate, ["createAccumulator", "add", "getResult", "merge"], "aggregate()");
    const needed = ["createAccumulator", "add", "getResult", ...(window.kind === "session" ? ["merge"] : [])];
    for (const name of needed) checkSyncFunction(aggregate[name as keyof Aggregate], `The ${name} of aggregate()`);
    return toStream({ kind: "aggregate", ...inputs, ...settings, aggregate });
  };
  return {
    allowedLateness: (allowed: Duration) => windowed(keyed, window, allowed),
    reduce: (combine: Parameters<typeof reducing>[0]) =>
      finish(reducing(checkSyncFunction(combine, "reduce()")) as Aggregate),
    aggregate: finish,
  };
}

export function process({ toStream, ...inputs }: KeyedInputs, handlers: Record<string, unknown>): unknown {
  const names = inputs.keys.length === 1 ? ["onRecord"] : ["onLeft", "onRight"];
  checkOptions(handlers, [...names, "state", "onTimer", "onProcessingTimer"], "process()");
  const given = Object.keys(handlers).filter((name) => handlers[name] !== undefined);
  for (const name of [...names, ...given]) checkSyncFunction(handlers[name], `The ${name} of process()`);
  const { state, onTimer, onProcessingTimer } = handlers;
  const functions = names.map((name) => handlers[name]);
  return toStream({ kind: "process", ...inputs, functions, state, onTimer, onProcessingTimer } as ProcessNode);
}
