// From records to messages.
import { types } from "node:util";
import { checkChoice, checkFunction } from "../../util/arguments.js";
import { UsageError } from "../../util/errors.js";
import { toJson } from "../../util/json.js";
import { timestampMs } from "../../time/timestamp.js";
import type { KafkaBytes, KafkaSinkOptions } from "./types.js";
import { type Chunk, NO_ROW, recordOf } from "../../data/chunk.js";
import { ProjectedChunk } from "../../data/projected-chunk.js";
import { fieldNamed } from "../../data/schema.js";
import { fieldAt } from "../../util/plain-data.js";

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
  if (typeof given === "string") return (record: T) => fieldAt(record, given);
  return given === undefined ? undefined : checkFunction(given, owner);
}

/** A composite key is a JSON array. A key that has a missing part, or that a closure gave, is null. */
function joinKeyOf(result: unknown, row: number): string | null {
  if (!(result instanceof ProjectedChunk)) return null;
  const side = result.sides[0].chunks[row] ? 0 : 1;
  const { chunks, rows } = result.sides[side];
  const parts = (result.projection.keyFields?.[side] ?? []).map((name) => {
    const vector = chunks[row]!.vector(fieldNamed(name));
    const text = vector.text(rows[row]) ?? null;
    return text !== null && vector.meansMissing(text) ? null : text;
  });
  if (parts.length === 0 || parts.includes(null)) return null;
  return parts.length === 1 ? parts[0] : JSON.stringify(parts);
}

/** The encoder takes a record as `Rows` holds it, and makes an object of a chunk's row only where an option needs one. */
export function encoderOf<T>(options: KafkaSinkOptions<T>): (value: unknown, row: number, nowMs: number) => Outgoing {
  const { format, encode, headers, joinKey } = options;
  if (format !== undefined) checkChoice(format, ["json", "text"], "format");
  if (encode !== undefined) checkFunction(encode, "encode");
  if (headers !== undefined) checkFunction(headers, "headers");
  if (format && encode) throw new UsageError("kafkaSink() takes format or encode, but not both.");
  if (joinKey && options.key) throw new UsageError("kafkaSink() takes key or joinKey, but not both.");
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
  const writesJson = !encode && format !== "text";
  const needsRecord = !writesJson || key || headers || timestamp;
  return (value, row, nowMs) => {
    const record = (needsRecord ? recordOf(value, row) : value) as T;
    return {
      key: joinKey ? joinKeyOf(value, row) : bytesOrJson(key?.(record) ?? null),
      value: writesJson && row !== NO_ROW ? (value as Chunk).json(row) : valueOf(record),
      headers: headers ? headersOf(record) : NO_HEADERS,
      timestamp: timestamp ? timestampMs(timestamp(record)) : nowMs,
    };
  };
}
