import { type Batch, BATCH_SIZE, batchOf, type Message, ROWS_IN_ORDER } from "../data/batch.js";
import type { Substream } from "../data/substream.js";
import type { RowFormat, RowChunk } from "../data/chunk.js";
import { IntList } from "../util/growable.js";
import { ByteWriter, ownCopyOf } from "../util/byte-writer.js";
import type { RecordCodec } from "../storage/records.js";
import type { Transport, Envelope } from "./transport.js";

// Posting costs about as much as storing a few hundred records, so several batches go at once.
const FULL_RECORDS = 4 * BATCH_SIZE;
const FULL_BYTES = 512 * 1024;
const CAPACITY = FULL_RECORDS + BATCH_SIZE;

/** A stretch of one substream on its way to another thread. The records themselves are the bytes of its envelope. */
interface SerializedBatch {
  /** The times, then the watermarks, then the origins. */
  readonly numbers: Float64Array<ArrayBuffer>;
  /** With a format, the index of its rows. Without, where each stored record starts, and the last ends. */
  readonly index: Int32Array<ArrayBuffer>;
  readonly format: number | undefined;
  readonly watermarkMs: number;
  readonly idle: boolean;
  readonly closed: boolean;
}

/** Gathers what one channel sends to one thread. */
export class ChannelWriter {
  private readonly numbers = new Float64Array(3 * CAPACITY);
  private readonly rows = new Int16Array(BATCH_SIZE);
  private readonly out = new ByteWriter();
  private readonly index = new IntList();
  private length = 0;
  private format: RowFormat | undefined;
  private watermarkMs = -Infinity;
  private idle = false;
  private hasNews = false;

  constructor(
    private readonly transport: Transport,
    private readonly channel: number,
    private readonly to: number,
  ) {}

  /** Takes the records at the first `count` of `indexes`, and the batch's progress. `chunk` is `chunkOf(batch)`. */
  add(batch: Batch, chunk: RowChunk | undefined, indexes: Int16Array, count: number): void {
    if (count > 0 && chunk?.format !== this.format) {
      this.flush();
      this.format = chunk?.format;
      if (chunk) this.transport.codec.note(chunk.format);
    }
    const { numbers, rows, out, index } = this;
    for (let at = 0, to = this.length; at < count; at++, to++) {
      const from = indexes[at];
      numbers[to] = batch.times[from];
      numbers[CAPACITY + to] = batch.watermarks[from];
      numbers[2 * CAPACITY + to] = batch.origins[from];
      rows[at] = batch.rows[from];
    }
    if (chunk) {
      index.reserve(count * chunk.format.stride);
      chunk.copyRows(rows, count, out, index.items, index.length);
      index.length += count * chunk.format.stride;
    }
    for (let at = 0; at < count && !chunk; at++) {
      index.push(out.length);
      this.transport.codec.write(batch.values[indexes[at]], rows[at], out);
    }
    this.length += count;
    this.hasNews ||= count > 0 || batch.watermarkMs !== this.watermarkMs || batch.idle !== this.idle;
    this.watermarkMs = batch.watermarkMs;
    this.idle = batch.idle;
    if (this.length >= FULL_RECORDS || out.length >= FULL_BYTES) this.flush();
  }

  flush(closed = false): void {
    if (!this.hasNews && !closed) return;
    const { length, watermarkMs, idle } = this;
    if (!this.format) this.index.push(this.out.length);
    const numbers = new Float64Array(3 * length);
    for (const column of [0, 1, 2])
      numbers.set(this.numbers.subarray(column * CAPACITY, column * CAPACITY + length), column * length);
    const index = this.index.items.slice(0, this.index.length);
    const serialized: SerializedBatch = { numbers, index, format: this.format?.id, watermarkMs, idle, closed };
    this.transport.send(this.to, this.channel, this.out.take(), serialized, numbers.byteLength + index.byteLength);
    this.length = this.index.length = 0;
    this.hasNews = false;
  }
}

export function* messagesOf(envelope: Envelope, substream: Substream, codec: RecordCodec): Generator<Message> {
  const serialized = envelope.body as SerializedBatch;
  const { numbers, index } = serialized;
  const length = numbers.length / 3;
  const bytes = ownCopyOf(envelope.bytes);
  const format = serialized.format === undefined ? undefined : codec.formatOf(serialized.format);
  for (let from = 0; from < length; from += BATCH_SIZE) {
    const to = Math.min(from + BATCH_SIZE, length);
    const [times, watermarks, origins] = [0, length, 2 * length].map((at) => numbers.subarray(at + from, at + to));
    const chunk = format?.chunkOf(bytes, index.subarray(from * format.stride, to * format.stride));
    const records = chunk
      ? { values: new Array<unknown>(to - from).fill(chunk), rows: ROWS_IN_ORDER }
      : codec.load(bytes, index.subarray(from, to + 1));
    const progress = to < length ? { watermarkMs: numbers[length + to], idle: false } : serialized;
    yield batchOf(
      { substream, watermarkMs: progress.watermarkMs, idle: progress.idle },
      { ...records, times, watermarks, origins },
    );
  }
  if (length === 0) yield batchOf({ substream, watermarkMs: serialized.watermarkMs, idle: serialized.idle });
  if (serialized.closed) yield { kind: "close", substream };
}
