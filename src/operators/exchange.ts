import { type Batch, BATCH_SIZE, batchOf, type Message, newColumns, packOf, ROWS_IN_ORDER } from "../core/batch.js";
import { LONGEST_KEY_BYTES } from "../core/key-words.js";
import { hashKey, hashText, hashWords, isCompleteKey, threadOf } from "../core/keys.js";
import { Lane } from "../core/lane.js";
import { type Pack, type RowPack, UNPACKED } from "../core/pack.js";
import type { Selector } from "../plan/nodes.js";
import { ByteWriter, ownCopyOf } from "../storage/byte-writer.js";
import { Link, messagesOf } from "../threads/link.js";
import type { Mesh, Parcel } from "../threads/mesh.js";
import { FarLane, noteOf } from "./far-lane.js";
import type { Merge } from "./merge.js";
import type { Crossing, Emission, StepContext } from "./operator.js";
import { namesFields, type Reader, readerOf } from "./selectors.js";

export interface ExchangeSettings {
  readonly channel: number;
  readonly key: Selector;
  /** Makes one lane of all that this thread has of the input. */
  readonly merge: Merge;
  /** Takes the first key that any thread finds, so that all agree on the type of the keys. */
  readonly onFirstKey: (key: unknown, origin: number) => void;
  /** Whether the step keeps all its input. Its share of a pack must then not keep the rest in memory. */
  readonly copiesOwnRows: boolean;
}

/**
 * Takes one input of a keyed step, and sends each record to the thread that owns its key. Every thread gets every
 * watermark, so one without records holds nobody back. The step gets a lane from each thread.
 */
export class Exchange implements Crossing {
  readonly takesPacks: boolean;
  private readonly keyOf: Reader;
  private readonly links: (Link | undefined)[] = [];
  private readonly lanes: Lane[] = [];
  /** By thread, the indexes of the records for it, and how many there are. */
  private readonly indexes: Int16Array[] = [];
  private readonly counts: Int32Array;
  private readonly columns = newColumns();
  private readonly ownRows = new ByteWriter();
  private readonly keyWords = new Int32Array(1 + LONGEST_KEY_BYTES / 4);
  private hasFirstKey = false;

  constructor(
    private readonly mesh: Mesh,
    private readonly settings: ExchangeSettings,
    private readonly context: StepContext,
  ) {
    const { channel, key, merge, onFirstKey } = settings;
    this.takesPacks = namesFields(key);
    this.keyOf = readerOf(key);
    this.counts = new Int32Array(mesh.threads);
    for (let thread = 0; thread < mesh.threads; thread++) {
      this.links.push(thread === mesh.thread ? undefined : new Link(mesh, channel, thread));
      this.lanes.push(thread === mesh.thread ? new Lane([merge.lane]) : new FarLane(merge.lane));
      this.indexes.push(new Int16Array(BATCH_SIZE));
    }
    mesh.listen(`first key ${channel}`, (first: [unknown, number]) => onFirstKey(...first));
    mesh.listen(`lane ${channel}`, (note: ReturnType<typeof noteOf>, from) =>
      (this.lanes[from] as FarLane).hear(note, context.quietMs()),
    );
  }

  *onOpen(): Generator<Emission> {
    for (const lane of this.lanes) yield { kind: "open", lane };
  }

  *onStart(): Generator<Emission> {
    if (this.settings.merge.inputs.length === 0) yield* this.close();
  }

  *receive(message: Message): Generator<Emission> {
    if (message.kind === "close") yield* this.close();
    if (message.kind !== "batch") return;
    const { mesh, settings } = this;
    const table = packOf(message);
    this.route(message);
    this.links.forEach((link, thread) => link?.add(message, table, this.indexes[thread], this.counts[thread]));
    yield this.ownPart(message, settings.copiesOwnRows ? table : undefined);
    if (!mesh.hasRoom(settings.channel)) yield { kind: "backlog", channel: settings.channel };
  }

  onClock(): Emission[] {
    this.mesh.tell(`lane ${this.settings.channel}`, noteOf(this.settings.merge.lane, this.context.quietMs()));
    return [];
  }

  accept(parcel: Parcel): Iterable<Emission> {
    return messagesOf(parcel, this.lanes[parcel.from], this.mesh.codec);
  }

  flush(): void {
    for (const link of this.links) link?.flush();
  }

  private *close(): Generator<Emission> {
    for (const link of this.links) link?.flush(true);
    yield { kind: "close", lane: this.lanes[this.mesh.thread] };
  }

  private route({ values, rows, origins }: Batch): void {
    const { counts, indexes, keyWords } = this;
    const { threads } = this.mesh;
    const field = this.hasFirstKey && typeof this.settings.key === "string" ? this.settings.key : undefined;
    counts.fill(0);
    for (let index = 0; index < values.length; index++) {
      const isInWords =
        field !== undefined &&
        rows[index] !== UNPACKED &&
        (values[index] as Pack).copyKey(rows[index], field, keyWords, 0);
      const thread = isInWords
        ? threadOf(hashWords(keyWords, 0), threads)
        : this.threadFor(values[index], rows[index], origins[index]);
      indexes[thread][counts[thread]++] = index;
    }
  }

  private threadFor(value: unknown, row: number, origin: number): number {
    const { thread, threads } = this.mesh;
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
    this.mesh.tell(`first key ${this.settings.channel}`, [key, origin]);
    return key;
  }

  private ownPart(batch: Batch, table: RowPack | undefined): Batch {
    const { columns, ownRows } = this;
    const { thread } = this.mesh;
    const indexes = this.indexes[thread];
    const values = new Array<unknown>(this.counts[thread]);
    for (let to = 0; to < values.length; to++) {
      const from = indexes[to];
      if (!table) values[to] = batch.values[from];
      columns.rows[to] = batch.rows[from];
      columns.times[to] = batch.times[from];
      columns.watermarks[to] = batch.watermarks[from];
      columns.origins[to] = batch.origins[from];
    }
    if (table) {
      const index = new Int32Array(values.length * table.format.stride);
      table.copyRows(columns.rows, values.length, ownRows, index, 0);
      values.fill(table.format.packOf(ownCopyOf(ownRows.take()), index));
    }
    const progress = { lane: this.lanes[thread], watermarkMs: batch.watermarkMs, idle: batch.idle };
    return batchOf(progress, { ...columns, values, rows: table ? ROWS_IN_ORDER : columns.rows });
  }
}
