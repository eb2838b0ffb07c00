import { type Batch, BATCH_SIZE, batchOf, type Message, nanosAt, type Progress, setNanos } from "../data/batch.js";
import type { Substream } from "../data/substream.js";
import type { RecordCodec } from "../storage/records.js";
import { ByteWriter, ownCopyOf } from "../util/byte-writer.js";
import { IntList } from "../util/growable.js";
import type { Envelope, Transport } from "./transport.js";

// Posting costs about as much as storing a few hundred records, so several batches go at once.
const FULL_RECORDS = 4 * BATCH_SIZE;
const FULL_BYTES = 512 * 1024;
const CAPACITY = FULL_RECORDS + BATCH_SIZE;

/** A stretch of one substream on its way to another thread. The records themselves are the bytes of its envelope. */
interface SerializedBatch {
  /** The times, then the watermarks, then the origins. */
  readonly numbers: Float64Array<ArrayBuffer>;
  readonly nanos: Int32Array | undefined;
  /** Where each stored record starts, and the last ends. */
  readonly starts: Int32Array<ArrayBuffer>;
  readonly watermarkMs: number;
  readonly idle: boolean;
  readonly closed: boolean;
}

/** Gathers what one channel sends to one thread. */
export class ChannelWriter {
  private readonly numbers = new Float64Array(3 * CAPACITY);
  private readonly exact = { times: this.numbers.subarray(0, CAPACITY), nanos: undefined as Int32Array | undefined };
  private readonly out = new ByteWriter();
  private readonly starts = new IntList();
  private length = 0;

  private watermarkMs = -Infinity;
  private idle = false;
  private hasNews = false;

  constructor(
    private readonly transport: Pick<Transport, "codec" | "send">,
    private readonly channel: number,
    private readonly to: number,
  ) {}

  /** Takes the records at the first `count` of `indexes`, or all of them, and the batch's progress. */
  add(batch: Batch, indexes?: Int16Array, count = batch.values.length): void {
    const { numbers, out, starts } = this;
    const { values, rows, times, watermarks, origins } = batch;
    const { codec } = this.transport;
    const hasNanos = batch.nanos !== undefined || this.exact.nanos !== undefined;
    for (let at = 0, to = this.length; at < count; at++, to++) {
      const from = indexes ? indexes[at] : at;
      numbers[to] = times[from];
      if (hasNanos) setNanos(this.exact, to, nanosAt(batch, from));
      numbers[CAPACITY + to] = watermarks[from];
      numbers[2 * CAPACITY + to] = origins[from];
      starts.push(out.length);
      codec.write(values[from], rows[from], out);
    }
    this.length += count;
    this.hasNews ||= count > 0 || batch.watermarkMs !== this.watermarkMs || batch.idle !== this.idle;
    this.watermarkMs = batch.watermarkMs;
    this.idle = batch.idle;
    if (this.length >= FULL_RECORDS || out.length >= FULL_BYTES) this.flush();
  }

  /** Sends what it has, and goes on with another substream, which it last sent with this progress. */
  changeSubstream({ watermarkMs, idle }: Omit<Progress, "substream">): void {
    this.flush();
    this.watermarkMs = watermarkMs;
    this.idle = idle;
  }

  flush(closed = false): void {
    if (!this.hasNews && !closed) return;
    const { length, watermarkMs, idle } = this;
    this.starts.push(this.out.length);
    const numbers = new Float64Array(3 * length);
    for (const column of [0, 1, 2])
      numbers.set(this.numbers.subarray(column * CAPACITY, column * CAPACITY + length), column * length);
    const starts = this.starts.items.slice(0, this.starts.length);
    const nanos = this.exact.nanos?.slice(0, length);
    const serialized: SerializedBatch = { numbers, nanos, starts, watermarkMs, idle, closed };
    this.transport.send(this.to, this.channel, this.out.take(), serialized, numbers.byteLength + starts.byteLength);
    this.length = this.starts.length = 0;
    this.hasNews = false;
  }
}

export function* messagesOf(
  envelope: Pick<Envelope, "bytes" | "body">,
  substream: Substream,
  codec: RecordCodec,
): Generator<Message> {
  const serialized = envelope.body as SerializedBatch;
  const { numbers, starts } = serialized;
  const length = numbers.length / 3;
  const bytes = ownCopyOf(envelope.bytes);
  for (let from = 0; from < length; from += BATCH_SIZE) {
    const to = Math.min(from + BATCH_SIZE, length);
    const [times, watermarks, origins] = [0, length, 2 * length].map((at) => numbers.subarray(at + from, at + to));
    const records = codec.load(bytes, starts.subarray(from, to + 1));
    const progress = to < length ? { watermarkMs: numbers[length + to], idle: false } : serialized;
    yield batchOf(
      { substream, watermarkMs: progress.watermarkMs, idle: progress.idle },
      { ...records, times, nanos: serialized.nanos?.subarray(from, to), watermarks, origins },
    );
  }
  if (length === 0) yield batchOf({ substream, watermarkMs: serialized.watermarkMs, idle: serialized.idle });
  if (serialized.closed) yield { kind: "close", substream };
}
