// The job behind `watersmeet demo`: an ordinary one, over two channels.
import type { Environment } from "../api/environment.js";
import type { DataStream } from "../api/streams.js";
import { type Channel, channel } from "../connectors/memory/channel.js";
import { BadRecord, UsageError } from "../util/errors.js";
import type { Source, SourceBatch, SourceBatches } from "../contracts/source.js";
import type { DemoSettings } from "../observe/inspector/protocol.js";
import { session, sliding, tumbling } from "../plan/windows.js";
import { timeText } from "../util/words.js";
import { parseTime } from "../time/parse-time.js";

export interface DemoRecord {
  readonly key: string;
  readonly value: string;
  readonly time: number;
}

const WINDOWS = { tumbling: tumbling("5s"), sliding: sliding("6s", "3s"), session: session("3s") };

/** A small number is seconds, which is quicker to type than a date. */
export function parseLine(line: string): DemoRecord {
  const parts = line.split(",");
  if (parts.length !== 3) throw new UsageError("Type key,value,time, such as a,1,3 for the key a at 3 seconds.");
  const [key, value, at] = [parts[0], parts[1], parts[2].trim()];
  try {
    return { key, value, time: /^\d{1,6}(?:\.\d{1,3})?$/.test(at) ? Math.round(Number(at) * 1000) : parseTime(at) };
  } catch (error) {
    if (!(error instanceof BadRecord)) throw error;
    throw new UsageError("The time must be seconds, such as 3 or 4.5, or a date such as 2025-03-14 09:00:03.");
  }
}

async function* numbered<T>(batches: SourceBatches<T>): AsyncGenerator<SourceBatch<T>> {
  let line = 0;
  for await (const { records } of batches) yield { records, lines: records.map(() => ++line) };
}

/** A channel whose records are named by their line, as a learner would count them. */
export function typedLines(name: string): Channel<DemoRecord> {
  const input = channel<DemoRecord>();
  return { ...input, name, read: async (context) => numbered(await input.read(context)) };
}

function shown(record: DemoRecord | null): string {
  return record ? `${record.value} at ${timeText(record.time)}` : "null";
}

function pairText(left: DemoRecord | null, right: DemoRecord | null, { key }: { key: string }): string {
  return `${key}: (${shown(left)}, ${shown(right)})`;
}

export function demoResults(
  env: Environment,
  inputs: readonly Source<DemoRecord>[],
  { kind, type, outOfOrdernessMs }: DemoSettings,
): DataStream<string> {
  const [left, right] = inputs.map((input) =>
    env
      .fromSource(input)
      .assignTimestampsAndWatermarks({ timestamp: "time", outOfOrderness: outOfOrdernessMs, maxClockSkew: Infinity }),
  );
  if (kind === "asof") {
    const asof = left.keyBy("key").asofJoin(right.keyBy("key")).within("5s");
    return type === "left" ? asof.leftOuter().apply(pairText) : asof.apply(pairText);
  }
  const join =
    kind === "interval"
      ? left.keyBy("key").intervalJoin(right.keyBy("key")).between("-2s", "2s")
      : left.join(right).where("key").equalTo("key").window(WINDOWS[kind]);
  switch (type) {
    case "semi":
    case "anti":
      return join[type]().map((record) => `${record.key}: ${shown(record)}`);
    case "inner":
      return join.apply(pairText);
    case "left":
      return join.leftOuter().apply(pairText);
    case "right":
      return join.rightOuter().apply(pairText);
    case "full":
      return join.fullOuter().apply(pairText);
  }
}
