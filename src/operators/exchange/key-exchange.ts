import { type Batch, BATCH_SIZE, batchOf, type Message, newColumns, chunkOf, ROWS_IN_ORDER } from "../../data/batch.js";
import { LONGEST_KEY_BYTES } from "../../data/key-words.js";
import { hashKey, hashText, hashWords, isCompleteKey, threadOf } from "../../data/keys.js";
import { Substream } from "../../data/substream.js";
import { type Chunk, type RowChunk, NO_ROW } from "../../data/chunk.js";
import type { Selector } from "../../plan/nodes.js";
import { ByteWriter, ownCopyOf } from "../../util/byte-writer.js";
import { ChannelWriter, messagesOf } from "../../transport/channel-writer.js";
import type { Transport, Envelope } from "../../transport/transport.js";
import { RemoteSubstream, noteOf } from "./remote-substream.js";
import type { Merge } from "../merge.js";
import type { Exchange, Emission, StepContext } from "../operator.js";
import { namesFields, type Reader, readerOf } from "../selectors.js";

export interface KeyExchangeSettings {
  readonly channel: number;
  readonly key: Selector;
  /** Makes one substream of all that this thread has of the input. */
  readonly merge: Merge;
  /** Takes the first key that any thread finds, so that all agree on the type of the keys. */
  readonly onFirstKey: (key: unknown, origin: number) => void;
  /** Whether the step keeps all its input. Its share of a chunk must then not keep the rest in memory. */
  readonly copiesOwnRows: boolean;
}

/**
 * Takes one input of a keyed step, and sends each record to the thread that owns its key. Every thread gets every
 * watermark, so one without records holds nobody back. The step gets a substream from each thread.
 */
export class KeyExchange implements Exchange {
  readonly takesChunks: boolean;
  private readonly keyOf: Reader;
  private readonly writers: (ChannelWriter | undefined)[] = [];
  private readonly substreams: Substream[] = [];
  /** By thread, the indexes of the records for it, and how many there are. */
  private readonly indexes: Int16Array[] = [];
  private readonly counts: Int32Array;
  private readonly columns = newColumns();
  private readonly ownRows = new ByteWriter();
  private readonly keyWords = new Int32Array(1 + LONGEST_KEY_BYTES / 4);
  private hasFirstKey = false;

  constructor(
    private readonly transport: Transport,
    private readonly settings: KeyExchangeSettings,
    private readonly context: StepContext,
  ) {
    const { channel, key, merge, onFirstKey } = settings;
    this.takesChunks = namesFields(key);
    this.keyOf = readerOf(key);
    this.counts = new Int32Array(transport.threads);
    for (let thread = 0; thread < transport.threads; thread++) {
      this.writers.push(thread === transport.thread ? undefined : new ChannelWriter(transport, channel, thread));
      this.substreams.push(
        thread === transport.thread ? new Substream([merge.substream]) : new RemoteSubstream(merge.substream),
      );
      this.indexes.push(new Int16Array(BATCH_SIZE));
    }
    transport.listen(`first key ${channel}`, (first: [unknown, number]) => onFirstKey(...first));
    transport.listen(`substream ${channel}`, (note: ReturnType<typeof noteOf>, from) =>
      (this.substreams[from] as RemoteSubstream).hear(note, context.quietMs()),
    );
  }

  *onOpen(): Generator<Emission> {
    for (const substream of this.substreams) yield { kind: "open", substream };
  }

  *onStart(): Generator<Emission> {
    if (this.settings.merge.inputs.length === 0) yield* this.close();
  }

  *receive(message: Message): Generator<Emission> {
    if (message.kind === "close") yield* this.close();
    if (message.kind !== "batch") return;
    const { transport, settings } = this;
    const chunk = chunkOf(message);
    this.route(message);
    this.writers.forEach((writer, thread) => writer?.add(message, chunk, this.indexes[thread], this.counts[thread]));
    yield this.ownPart(message, settings.copiesOwnRows ? chunk : undefined);
    if (!transport.hasRoom(settings.channel)) yield { kind: "backlog", channel: settings.channel };
  }

  onClock(): Emission[] {
    this.transport.tell(
      `substream ${this.settings.channel}`,
      noteOf(this.settings.merge.substream, this.context.quietMs()),
    );
    return [];
  }

  accept(envelope: Envelope): Iterable<Emission> {
    return messagesOf(envelope, this.substreams[envelope.from], this.transport.codec);
  }

  flush(): void {
    for (const writer of this.writers) writer?.flush();
  }

  private *close(): Generator<Emission> {
    for (const writer of this.writers) writer?.flush(true);
    yield { kind: "close", substream: this.substreams[this.transport.thread] };
  }

  private route({ values, rows, origins }: Batch): void {
    const { counts, indexes, keyWords } = this;
    const { threads } = this.transport;
    const field = this.hasFirstKey && typeof this.settings.key === "string" ? this.settings.key : undefined;
    counts.fill(0);
    for (let index = 0; index < values.length; index++) {
      const isInWords =
        field !== undefined &&
        rows[index] !== NO_ROW &&
        (values[index] as Chunk).copyKey(rows[index], field, keyWords, 0);
      const thread = isInWords
        ? threadOf(hashWords(keyWords, 0), threads)
        : this.threadFor(values[index], rows[index], origins[index]);
      indexes[thread][counts[thread]++] = index;
    }
  }

  private threadFor(value: unknown, row: number, origin: number): number {
    const { thread, threads } = this.transport;
    try {
      const key = this.keyOf(value, row);
      if (typeof key === "string" && this.hasFirstKey) return threadOf(hashText(key), threads);
      return isCompleteKey(key, false) ? threadOf(hashKey(this.noted(key, origin)), threads) : thread;
    } catch {
      // The record stays here, and the key step sets it aside.
      return thread;
    }
  }

  private noted(key: unknown, origin: number): unknown {
    // Empty text may stand for a missing key, which has no type.
    if (this.hasFirstKey || key === "") return key;
    this.hasFirstKey = true;
    this.settings.onFirstKey(key, origin);
    this.transport.tell(`first key ${this.settings.channel}`, [key, origin]);
    return key;
  }

  private ownPart(batch: Batch, chunk: RowChunk | undefined): Batch {
    const { columns, ownRows } = this;
    const { thread } = this.transport;
    const indexes = this.indexes[thread];
    const values = new Array<unknown>(this.counts[thread]);
    for (let to = 0; to < values.length; to++) {
      const from = indexes[to];
      if (!chunk) values[to] = batch.values[from];
      columns.rows[to] = batch.rows[from];
      columns.times[to] = batch.times[from];
      columns.watermarks[to] = batch.watermarks[from];
      columns.origins[to] = batch.origins[from];
    }
    if (chunk) {
      const index = new Int32Array(values.length * chunk.format.stride);
      chunk.copyRows(columns.rows, values.length, ownRows, index, 0);
      values.fill(chunk.format.chunkOf(ownCopyOf(ownRows.take()), index));
    }
    const progress = { substream: this.substreams[thread], watermarkMs: batch.watermarkMs, idle: batch.idle };
    return batchOf(progress, { ...columns, values, rows: chunk ? ROWS_IN_ORDER : columns.rows });
  }
}
