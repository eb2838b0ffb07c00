// From records to messages.
import { types } from "node:util";
import { checkChoice, checkFunction } from "../../util/arguments.js";
import { UsageError } from "../../util/errors.js";
import { toJson } from "../../util/json.js";
import { timestampMs } from "../../time/timestamp.js";
import type { KafkaBytes, KafkaSinkOptions } from "./types.js";

export interface Outgoing {
  readonly key: KafkaBytes;
  readonly value: KafkaBytes;
  readonly headers: readonly (readonly [string, KafkaBytes])[];
  readonly timestamp: number;
}

const NO_HEADERS: Outgoing["headers"] = [];

function isBytes(value: unknown): value is KafkaBytes {
  return typeof value === "string" || value === null || types.isUint8Array(value);
}

function bytesOrJson(value: unknown): KafkaBytes {
  return isBytes(value) ? value : toJson(value);
}

function checkBytes(value: unknown): KafkaBytes {
  if (isBytes(value)) return value;
  throw new UsageError(`encode must return text, bytes or null, but returned ${typeof value}.`);
}

function selector<T>(given: string | ((record: T) => unknown) | undefined, owner: string) {
  if (typeof given === "string") return (record: T) => (record as Record<string, unknown> | null)?.[given];
  return given === undefined ? undefined : checkFunction(given, owner);
}

export function encoderOf<T>(options: KafkaSinkOptions<T>): (record: T, nowMs: number) => Outgoing {
  const { format, encode, headers } = options;
  if (format !== undefined) checkChoice(format, ["json", "text"], "format");
  if (encode !== undefined) checkFunction(encode, "encode");
  if (headers !== undefined) checkFunction(headers, "headers");
  if (format && encode) throw new UsageError("kafkaSink() takes format or encode, but not both.");
  const key = selector(options.key, "key");
  const timestamp = selector(options.timestamp, "timestamp");
  const valueOf = (record: T): KafkaBytes => {
    if (encode) return checkBytes(encode(record));
    return format === "text" && typeof record === "string" ? record : toJson(record);
  };
  const headersOf = (record: T): Outgoing["headers"] =>
    Object.entries(headers!(record))
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, bytesOrJson(value)]);
  return (record, nowMs) => ({
    key: bytesOrJson(key?.(record) ?? null),
    value: valueOf(record),
    headers: headers ? headersOf(record) : NO_HEADERS,
    timestamp: timestamp ? timestampMs(timestamp(record)) : nowMs,
  });
}
