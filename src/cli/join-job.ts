// Turns the flags of `watersmeet join` into a job.
import type { Environment } from "../api/environment.js";
import { asText } from "../api/expressions.js";
import type { DataStream } from "../api/streams.js";
import { checkChoice } from "../util/arguments.js";
import { UsageError } from "../util/errors.js";
import { type JoinFlags, sided } from "./flags.js";
import type { InputSettings } from "./input-settings.js";
import { inputSource, isLive } from "./inputs.js";
import { joinOf } from "./join-kinds.js";
import { writeResults } from "./outputs.js";

type Side = "left" | "right";

function namesIn(list: string): string[] {
  return list.split(",").map((name) => name.trim());
}

function required(flags: JoinFlags, side: Side, name: "key" | "time"): string {
  const value = sided(flags, side, name);
  if (value) return value;
  throw new UsageError(
    `The ${side} input needs a ${name}. Give --${name} FIELD, or --left-${name} and --right-${name}.`,
  );
}

function inputSettings(flags: JoinFlags, side: Side): InputSettings {
  const flag = sided.bind(undefined, flags, side);
  const columns = flag("columns");
  const separator = flag("separator");
  const quotes = flag("quotes");
  return {
    key: namesIn(required(flags, side, "key")),
    time: flags.processingTime ? undefined : required(flags, side, "time"),
    columns: columns === undefined ? undefined : namesIn(columns),
    separator: separator === "tab" || separator === "\\t" ? "\t" : separator,
    encoding: flag("encoding"),
    nullText: flag("null"),
    quotes: quotes === undefined ? undefined : checkChoice(quotes, ["yes", "no"], "--quotes") === "yes",
    follows: flag("follow") !== undefined,
    isDeclaredBounded: flags.mode === "batch",
  };
}

function checkOutOfOrderness(inputs: readonly string[], flags: JoinFlags): void {
  const follows = sided(flags, "left", "follow") ?? sided(flags, "right", "follow");
  const isStreaming = flags.mode === "streaming" || follows || (flags.mode !== "batch" && inputs.some(isLive));
  const isGiven = sided(flags, "left", "out-of-orderness") && sided(flags, "right", "out-of-orderness");
  if (!isStreaming || isGiven || flags.processingTime) return;
  throw new UsageError(
    "A streaming join needs --out-of-orderness: how far a record may trail the newest before it, such as 3s, " +
      "or 0 for records in time order. For inputs that end, --mode batch takes any order.",
  );
}

export function buildJoin(
  env: Environment,
  inputs: readonly string[],
  flags: JoinFlags,
  onDoubt: (doubt: string) => void,
): void {
  const join = joinOf(flags);
  const sides = ["left", "right"] as const;
  const settings = sides.map((side) => inputSettings(flags, side));
  if (settings[0].key.length !== settings[1].key.length) {
    throw new UsageError("The left and the right key must have the same number of fields.");
  }
  checkOutOfOrderness(inputs, flags);

  const [left, right] = sides.map((side, index) => {
    const { key, time } = settings[index];
    const source = inputSource(inputs[index], settings[index], {
      onDoubt,
    });
    // The types of rows know no fields, so the compiler cannot check these names. The source does.
    let stream = env.fromSource(source) as unknown as DataStream<Record<string, never>>;
    if (time !== undefined) {
      stream = stream.assignTimestampsAndWatermarks({
        timestamp: {
          field: namesIn(time),
          format: sided(flags, side, "time-format"),
          zone: sided(flags, side, "time-zone"),
          unit: sided(flags, side, "time-unit") ?? "auto",
        } as never,
        outOfOrderness: sided(flags, side, "out-of-orderness"),
        idleAfter: sided(flags, side, "idle-after"),
        maxClockSkew: flags.maxClockSkew === "any" ? Infinity : flags.maxClockSkew,
      });
    }
    return {
      stream: stream as unknown as DataStream<Record<string, unknown>>,
      key: asText(key.length === 1 ? key[0] : key) as never,
    };
  });
  writeResults(join(left, right), flags);
}
