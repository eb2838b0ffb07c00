// From messages to records.
import { isUtf8 } from "node:buffer";
import type { Rejected, SourceBatch } from "../../contracts/source.js";
import { DEEPEST_NESTING } from "../../kernels/text-layout.js";
import { BadInput, messageOf } from "../../util/errors.js";
import { parseJsonExactly } from "../../util/json.js";
import type { Messages } from "./messages.js";
import type { KafkaSourceOptions } from "./types.js";

export type Decoder = (messages: Messages, row: number) => unknown;

function textOf({ buffers, valueStarts, valueEnds }: Messages, row: number): string {
  const start = valueStarts[row];
  if (start < 0) throw new BadInput("The message is a tombstone: it has no value.");
  const text = buffers[row].toString("utf8", start, valueEnds[row]);
  if (text.includes("\ufffd") && !isUtf8(buffers[row].subarray(start, valueEnds[row]))) {
    throw new BadInput("The message is not valid UTF-8.");
  }
  return text;
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((part) => isDeeperThan(levels - 1, part));
}

function jsonOf(messages: Messages, row: number): unknown {
  const text = textOf(messages, row);
  let record: unknown;
  try {
    record = parseJsonExactly(text);
  } catch {
    throw new BadInput("The message is not valid JSON.");
  }
  // A deeper record would overflow the stack wherever it was stored or written.
  if (text.length > 2 * DEEPEST_NESTING && isDeeperThan(DEEPEST_NESTING, record)) {
    throw new BadInput(`The message is nested more than ${DEEPEST_NESTING} deep.`);
  }
  return record;
}

export function decoderOf({ decode, format }: KafkaSourceOptions): Decoder {
  if (!decode) return format === "text" ? textOf : jsonOf;
  return (messages, row) => {
    const record = decode(messages.message(row));
    if (record === undefined) throw new BadInput("The decode function returned nothing.");
    return record;
  };
}

function readable(bytes: Buffer | null): string | { base64: string } | null {
  return bytes && (isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString("base64") });
}

/** Keeps the whole message, so that it could be sent again. */
export function rejectionOf(messages: Messages, row: number, reason: string, detail?: string): Rejected {
  const { key, value, headers, timestamp, offset } = messages.message(row);
  const pairs = headers.map(([name, bytes]) => [name, readable(bytes)]);
  return { record: { key: readable(key), value: readable(value), headers: pairs, timestamp }, reason, detail, offset };
}

export function decodeAll(messages: Messages, decoder: Decoder): Omit<SourceBatch<unknown>, "position"> {
  const records: unknown[] = [];
  const offsets: number[] = [];
  const rejected: Rejected[] = [];
  for (let row = 0; row < messages.size; row++) {
    try {
      records.push(decoder(messages, row));
      offsets.push(messages.offsets[row]);
    } catch (error) {
      // The user's error may quote the message, so it goes to the dead letter alone.
      rejected.push(
        error instanceof BadInput
          ? rejectionOf(messages, row, error.message)
          : rejectionOf(messages, row, "The decode function threw on the message.", messageOf(error)),
      );
    }
  }
  return { records, offsets, rejected };
}
