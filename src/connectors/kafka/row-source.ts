// A topic as rows that stay bytes. One message is one row.
import { isUtf8 } from "node:buffer";
import { ChunkBatch } from "../../contracts/chunk-batch.js";
import type { ReadContext, Rejected, SourceBatch } from "../../contracts/source.js";
import { Decoded } from "../../formats/decoder.js";
import { type CsvFormatOptions, TextReaders } from "../../formats/text-readers.js";
import { askForEncoding, strictDecoder } from "../../formats/text/encoding.js";
import { valueReader } from "../../formats/value-readers.js";
import { BadInput } from "../../util/errors.js";
import { NOT_UTF8, rejectionOf, TOMBSTONE } from "./decoding.js";
import type { Messages } from "./messages.js";
import { type MessageReader, rawKafkaSource } from "./raw-source.js";
import type { KafkaMessage, KafkaReadOptions, KafkaSource } from "./types.js";
import { type Lines, linesOfValues } from "./value-lines.js";

export interface RowSettings extends CsvFormatOptions {
  readonly encoding: string | undefined;
}

/** A row gains such a field if the job names it. */
const MESSAGE_FIELDS: Readonly<Record<string, (message: KafkaMessage) => string | number | null>> = {
  "kafka:key": ({ key }) => {
    // Decoding invalid bytes could make the same text of two different keys.
    if (key && !isUtf8(key)) throw new BadInput("The message's key is not valid UTF-8.");
    return key && key.toString();
  },
  "kafka:timestamp": ({ timestamp }) => (timestamp < 0 ? null : timestamp),
};
const NO_CELLS: readonly string[] = [];

function utf8Maker(settings: RowSettings | undefined): (value: Buffer) => Buffer {
  const encoding = settings?.encoding ?? "utf-8";
  const decoder = strictDecoder(encoding, new Uint8Array());
  return (value) => {
    if (encoding === "utf-8" && isUtf8(value)) return value;
    try {
      return Buffer.from(decoder.decode(value));
    } catch {
      throw new BadInput(settings ? `The message ${askForEncoding(encoding)}` : NOT_UTF8);
    }
  };
}

function rowReader(topic: string, settings: RowSettings | undefined, context: ReadContext): MessageReader<unknown> {
  const named = [...context.fields, ...(context.selected ?? [])];
  const added = settings ? Object.keys(MESSAGE_FIELDS).filter((name) => named.includes(name)) : [];
  const decoded = new Decoded<unknown>(`kafka:${topic}`, context);
  const format = valueReader(new TextReaders({ ...settings, isLive: true }, decoded, context), added);
  const utf8Of = utf8Maker(settings);
  const takesValuesAsTheyAre = added.length === 0 && !settings?.columns && (settings?.encoding ?? "utf-8") === "utf-8";

  function cellsOf(message: KafkaMessage): (string | number | null)[] {
    return added.map((name) => MESSAGE_FIELDS[name](message));
  }

  /** Makes a line of each message that can have one, and rejects the others. */
  function linesOneByOne(messages: Messages, rejected: Rejected[]): Lines {
    const { buffers, valueStarts, valueEnds } = messages;
    const pieces: Buffer[] = [];
    const rows: number[] = [];
    for (let row = 0; row < messages.size; row++) {
      try {
        if (valueStarts[row] < 0) throw new BadInput(TOMBSTONE);
        const value = utf8Of(buffers[row].subarray(valueStarts[row], valueEnds[row]));
        format.add(value, added.length > 0 ? cellsOf(messages.message(row)) : NO_CELLS, pieces);
        rows.push(row);
      } catch (error) {
        if (!(error instanceof BadInput)) throw error;
        rejected.push(rejectionOf(messages, row, error.message));
      }
    }
    return { bytes: Buffer.concat(pieces), rows };
  }

  function read(messages: Messages): Omit<SourceBatch<unknown>, "position"> {
    const rejected: Rejected[] = [];
    const { bytes, rows } = (takesValuesAsTheyAre && linesOfValues(messages)) || linesOneByOne(messages, rejected);
    format.read(bytes, rows);
    const batches = decoded.take();
    const unread = new Map(batches.at(-1)?.rejected?.map(({ line, reason }) => [line!, reason]));
    for (const [row, reason] of unread)
      rejected.push(rejectionOf(messages, row, reason.replace("The record", "The message")));
    rejected.sort((a, b) => a.offset! - b.offset!);
    if (!(batches[0] instanceof ChunkBatch)) return { records: [], offsets: [], rejected };
    const { chunk, emptyIsMissing, keys } = batches[0];
    const offsets =
      rejected.length === 0
        ? messages.offsets
        : rows.filter((row) => !unread.has(row)).map((row) => messages.offsets[row]);
    return Object.assign(new ChunkBatch<unknown>(chunk, undefined, offsets, emptyIsMissing), { keys, rejected });
  }

  decoded.trustsFields = !settings || (context.hadProgress ?? false);
  return read;
}

/**
 * `settings` are those of a kafka:// URL. Without them each row is its message's JSON and no more, and a field that the
 * job names may be missing from any number of them.
 */
export function rowSource(options: KafkaReadOptions, settings?: RowSettings): KafkaSource<unknown> {
  return rawKafkaSource(options, (context) => rowReader(options.topic, settings, context));
}
