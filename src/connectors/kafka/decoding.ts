// From messages to text or to the user's own records, and to dead letters.
import { isUtf8 } from "node:buffer";
import type { Rejected, SourceBatch } from "../../contracts/source.js";
import { BadInput, messageOf } from "../../util/errors.js";
import type { Messages } from "./messages.js";
import type { KafkaSourceOptions } from "./types.js";

export type Decoder = (messages: Messages, row: number) => unknown;

export const TOMBSTONE = "The message is a tombstone: it has no value.";
export const NOT_UTF8 = "The message is not valid UTF-8.";

function textOf({ buffers, valueStarts, valueEnds }: Messages, row: number): string {
  const start = valueStarts[row];
  if (start < 0) throw new BadInput(TOMBSTONE);
  const text = buffers[row].toString("utf8", start, valueEnds[row]);
  if (text.includes("\ufffd") && !isUtf8(buffers[row].subarray(start, valueEnds[row]))) {
    throw new BadInput(NOT_UTF8);
  }
  return text;
}

export function decoderOf(decode: KafkaSourceOptions["decode"]): Decoder {
  if (!decode) return textOf;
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
