import { type Batch, BatchBuilder, batchOf, type Message, newColumns, rowsOfChunk, take } from "../../data/batch.js";
import { rowsOfRecords } from "../../data/chunk.js";
import { EncodedChunk, EncodedFormat } from "../../data/encoded-chunk.js";
import { flatNamesOf } from "../../data/schema.js";
import { Substream } from "../../data/substream.js";
import { ChannelWriter, messagesOf } from "../../transport/channel-writer.js";
import type { Envelope, Transport } from "../../transport/transport.js";
import { ByteWriter, ownCopyOf } from "../../util/byte-writer.js";
import type { Emission, Exchange, StepContext } from "../operator.js";
import { BatchQueue } from "../order/batch-queue.js";
import { mergedBatches, PositionMerge } from "../order/position-merge.js";
import type { LineSink } from "./gather.js";

/** Turns results into the lines of a sink where any thread would make the same ones, and writes such lines. */
class Lines {
  private format: EncodedFormat | undefined;
  private readonly out = new ByteWriter();
  private readonly hasColumns: boolean;

  constructor(
    private readonly sink: LineSink,
    private readonly context: StepContext,
  ) {
    this.hasColumns = sink.encode(rowsOfRecords([])).columns !== undefined;
  }

  /** CSV columns that only the rows can show depend on their order, so such results are left for the first thread. */
  encode(batch: Batch): Batch {
    const [schema] = this.context.inputSchemas();
    if (this.hasColumns && (schema.isOpen || flatNamesOf(schema).length === 0)) return batch;
    const { length } = batch.values;
    const bounds = new Int32Array(length + 1);
    const escapes = new Int32Array(length);
    const { bytes, columns = null, escapedFormulas } = this.sink.encode(batch, bounds.subarray(1));
    escapes[0] = escapedFormulas;
    const format = new EncodedFormat({ kind: "encoded", columns });
    if (format.key !== this.format?.key) this.format = format;
    const chunk = new EncodedChunk(
      this.format,
      ownCopyOf(bytes),
      bounds.subarray(0, length),
      bounds.subarray(1),
      escapes,
    );
    return batchOf(batch, { ...batch, ...rowsOfChunk(chunk, 0, length) });
  }

  /** Writes the batch's lines, and passes on its other results. */
  *write(batch: Batch): Generator<Emission> {
    const { values, rows } = batch;
    const kindOf = (value: unknown): string | undefined =>
      value instanceof EncodedChunk ? value.format.key : undefined;
    for (let from = 0, to = 0; from < values.length; from = to) {
      const first = values[from];
      while (to < values.length && kindOf(values[to]) === kindOf(first)) to++;
      if (!(first instanceof EncodedChunk)) {
        yield take(
          batch,
          Array.from({ length: to - from }, (_, at) => from + at),
          newColumns(),
        );
        continue;
      }
      let escapedFormulas = 0;
      for (let at = from; at < to; at++) {
        const chunk = values[at] as EncodedChunk;
        chunk.copyLine(rows[at], this.out);
        escapedFormulas += chunk.escapedFormulas[rows[at]];
      }
      const columns = first.format.spec.columns ?? undefined;
      yield {
        kind: "wait",
        promise: this.sink.write({ records: to - from, bytes: this.out.take(), columns, escapedFormulas }),
      };
    }
  }
}

/**
 * Takes a batch join's results to the first thread, and merges them there into the order that one thread would give.
 * Every thread gives its substreams one after another, and each in the order of its records' origins.
 */
export class OrderedGather implements Exchange {
  readonly takesChunks = true;
  private readonly writer: ChannelWriter;
  private readonly lines: Lines | undefined;
  private readonly progress = { substream: new Substream([]), watermarkMs: -Infinity, idle: false };
  private readonly builder = new BatchBuilder();
  private readonly budget = { bytes: 0 };
  /** By the number of a substream: each thread's queue, and their merge. */
  private readonly substreams: { queues: BatchQueue[]; merge: PositionMerge }[] = [];
  /** By thread, how many of its substreams have ended. */
  private readonly ended: number[];

  constructor(
    private readonly transport: Transport,
    private readonly channel: number,
    private readonly context: StepContext,
    sink: LineSink | undefined,
  ) {
    this.writer = new ChannelWriter(transport, channel, 0);
    this.lines = sink && new Lines(sink, context);
    this.ended = new Array<number>(transport.threads).fill(0);
  }

  *receive(message: Message): Generator<Emission> {
    const { transport, channel, writer } = this;
    if (message.kind === "open" || (message.kind === "batch" && message.values.length === 0)) return;
    const given = message.kind === "batch" ? (this.lines?.encode(message) ?? message) : message;
    if (transport.thread === 0) return yield* this.merge([given], 0);
    if (given.kind === "batch") writer.add(given);
    else writer.flush(true);
    if (!transport.hasRoom(channel)) yield { kind: "backlog", channel };
  }

  accept(envelope: Envelope): Iterable<Emission> {
    return this.merge(messagesOf(envelope, this.progress.substream, this.transport.codec), envelope.from);
  }

  flush(): void {
    this.writer.flush();
  }

  private *merge(messages: Iterable<Message>, thread: number): Generator<Emission> {
    const { substreams, ended } = this;
    for (const message of messages) {
      const queue = (substreams[ended[thread]] ??= this.newSubstream()).queues[thread];
      if (message.kind === "batch") queue.push(message);
      else {
        queue.isClosed = true;
        ended[thread]++;
      }
    }
    for (const { queues, merge } of substreams) {
      for (const batch of mergedBatches(merge, this.builder, this.progress)) yield* this.lines?.write(batch) ?? [batch];
      if (merge.isDone) continue;
      if (queues.every(({ isClosed }) => isClosed))
        throw new Error("Every thread has ended, but results are left to merge.");
      return;
    }
  }

  private newSubstream(): OrderedGather["substreams"][number] {
    const queues = this.ended.map(() => new BatchQueue(this.context.memory, this.budget));
    return { queues, merge: new PositionMerge(queues) };
  }
}
