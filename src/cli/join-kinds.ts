import type { Applies, DataStream, Filters, IntervalJoin, WindowJoin } from "../api/streams.js";
import type { JoinContext, TimeWindow } from "../contracts/callbacks.js";
import { durationMs, nonNegativeMs } from "../time/duration.js";
import { quoted, UsageError } from "../util/errors.js";
import type { Row } from "../formats/text/text-chunk.js";
import { givesLeftRecords, type JoinType } from "../plan/nodes.js";
import { calendar, session, sliding, tumbling, type WindowSpec } from "../plan/windows.js";
import type { CalendarUnit } from "../time/calendar.js";
import { type JoinFlags, sided } from "./flags.js";

export interface Result {
  readonly left: Row | null;
  readonly right: Row | null;
  readonly window: TimeWindow | undefined;
}

interface KeyedInput {
  readonly stream: DataStream<Row>;
  readonly key: (row: Row) => unknown;
}

/** The join that the flags ask for. */
export interface CommandJoin {
  readonly hasWindows: boolean;
  readonly givesLeftRecords: boolean;
  readonly build: (left: KeyedInput, right: KeyedInput) => DataStream<Result>;
}

const WINDOWS = ["tumbling", "sliding", "session", "calendar"] as const;
const KINDS = [...WINDOWS, "between", "asof"] as const;
type Kind = (typeof KINDS)[number];

/** The flags that only some kinds of join have a use for. */
const DETAILS: readonly (readonly [keyof JoinFlags, string, readonly Kind[]])[] = [
  ["offset", "--offset", ["tumbling", "sliding"]],
  ["windowZone", "--window-zone", ["calendar"]],
  ["allowedLateness", "--allowed-lateness", WINDOWS],
  ["processingTime", "--processing-time", WINDOWS],
  ["lowerExclusive", "--lower-exclusive", ["between"]],
  ["upperExclusive", "--upper-exclusive", ["between"]],
];

function twoParts(text: string, separator: string, flag: string, example: string): [string, string] {
  const [first, second, ...more] = text.split(separator);
  if (!first || !second || more.length > 0) throw new UsageError(`${flag} takes ${example}, not ${quoted(text)}.`);
  for (const part of [first, second]) durationMs(part, flag);
  return [first, second];
}

function windowOf(kind: (typeof WINDOWS)[number], flags: JoinFlags): WindowSpec {
  const { offset } = flags;
  const text = flags[kind]!;
  const time = flags.processingTime ? "processing" : "event";
  if (kind === "tumbling") return tumbling(text, { offset, time });
  if (kind === "session") return session(text, { time });
  if (kind === "sliding")
    return sliding(...twoParts(text, "/", "--sliding", "size/slide, such as 5s/1s"), { offset, time });
  const zone = flags.windowZone ?? sided(flags, "left", "time-zone");
  if (!flags.windowZone && zone !== sided(flags, "right", "time-zone")) {
    throw new UsageError("The inputs' zones differ, so give --window-zone: where does a day start at midnight?");
  }
  return calendar(text as CalendarUnit, { zone, time });
}

function pair(left: Row | null, right: Row | null, context: JoinContext<unknown> & { window?: TimeWindow }): Result {
  return { left, right, window: context.window };
}

pair.ignoresKey = true;

type Pairs = Applies<Row, Row, JoinContext<unknown>, null, null>;
type Typable = Pairs & Filters<Row, Row> & Record<`${"left" | "right" | "full"}Outer`, () => Pairs>;

function ofType(
  join: WindowJoin<Row, Row, unknown> | IntervalJoin<Row, Row, unknown>,
  type: JoinType,
): DataStream<Result> {
  const typable: Typable = join;
  if (type === "semi" || type === "anti")
    return typable[type]().map((left): Result => ({ left, right: null, window: undefined }));
  return (type === "inner" ? typable : typable[`${type}Outer`]()).apply(pair);
}

function builderOf(kind: Kind, flags: JoinFlags): CommandJoin["build"] {
  const { type } = flags;
  if (kind === "between") {
    const bounds = twoParts(flags.between!, "..", "--between", "lower..upper, such as -2s..2s");
    return (left, right) => {
      let join = left.stream
        .keyBy(left.key)
        .intervalJoin(right.stream.keyBy(right.key))
        .between(...bounds);
      if (flags.lowerExclusive) join = join.lowerBoundExclusive();
      return ofType(flags.upperExclusive ? join.upperBoundExclusive() : join, type);
    };
  }
  if (kind === "asof") {
    if (type !== "inner" && type !== "left") throw new UsageError(`--asof takes --type inner or left, not ${type}.`);
    const withinMs = flags.asof === "any" ? undefined : nonNegativeMs(flags.asof!, "--asof");
    return (left, right) => {
      let join = left.stream.keyBy(left.key).asofJoin(right.stream.keyBy(right.key));
      if (withinMs !== undefined) join = join.within(withinMs);
      return type === "left" ? join.leftOuter().apply(pair) : join.apply(pair);
    };
  }
  const window = windowOf(kind, flags);
  return (left, right) => {
    const join = left.stream.join(right.stream).where(left.key).equalTo(right.key).window(window);
    return ofType(join.allowedLateness(flags.allowedLateness ?? 0), type);
  };
}

export function joinOf(flags: JoinFlags): CommandJoin {
  const [kind, second] = KINDS.filter((name) => flags[name] !== undefined);
  if (!kind) {
    throw new UsageError(
      "Say how to join: --tumbling 5s, --sliding 5s/1s, --session 30s, --calendar day, --between -2s..2s or --asof 3h.",
    );
  }
  if (second) throw new UsageError(`Give one kind of join, not both --${kind} and --${second}.`);
  for (const [name, flag, kinds] of DETAILS) {
    if (flags[name] === undefined || kinds.includes(kind)) continue;
    throw new UsageError(`${flag} goes with --${kinds.join(" or --")}, not with --${kind}.`);
  }
  const isFilter = givesLeftRecords(flags.type);
  return {
    hasWindows: !isFilter && kind !== "between" && kind !== "asof",
    givesLeftRecords: isFilter,
    build: builderOf(kind, flags),
  };
}
