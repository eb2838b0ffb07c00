import { type Batch, batchOf, type Message, newColumns, type Progress } from "../../data/batch.js";
import type { Substream } from "../../data/substream.js";
import { loadRecords, storeRecords } from "../../storage/batches.js";
import { meanRecordBytes, type Memory } from "../../storage/memory.js";
import type { Extent } from "../../storage/spill-files.js";
import type { Emission, Operator } from "../operator.js";
import { StoredBatch, type Waiting } from "./stored-batch.js";
import { TimeOrder } from "./time-order.js";

/** What a record costs here beside itself, up to the moment it is sorted. */
const INDEX_BYTES = 32;

export interface SortSettings {
  /** How far the watermark stays behind each record. */
  readonly lagMs: number;

  /** Sees each batch as it arrives, so that a mistake is not found only after all input has been read. */
  readonly preview: (batch: Batch) => void;
}

/**
 * Batch mode. Holds all its input, then gives it in time order with a watermark just behind each record.
 * The keyed step that follows is the streaming one, and finds nothing late. Past the memory limit, what is held
 * goes to disk as a sorted run.
 */
export class Sort implements Operator {
  readonly takesChunks = true;
  readonly runsLong = true;
  private readonly inMemory: StoredBatch[] = [];
  private readonly onDisk: Waiting[] = [];
  private bytes = 0;
  private readonly columns = newColumns();

  constructor(
    private readonly settings: SortSettings,
    private readonly memory: Memory,
  ) {}

  *receive(message: Message): Generator<Emission> {
    if (message.kind === "batch") return yield* this.hold(message);
    if (message.kind === "close") yield* this.giveAll(message.substream);
    yield message;
  }

  private *hold(batch: Batch): Generator<Emission> {
    if (batch.values.length === 0) return;
    this.settings.preview(batch);
    this.inMemory.push(new StoredBatch(batch));
    this.bytes += batch.values.length * (meanRecordBytes(batch, false) + INDEX_BYTES);
    if (this.bytes > this.memory.allowance(this, this.bytes)) yield* this.spill(batch.substream);
  }

  private *spill(substream: Substream): Generator<Emission> {
    const { columns, memory } = this;

    const order = new TimeOrder(this.inMemory.splice(0));
    const progress = { substream, watermarkMs: -Infinity, idle: false };
    for (let values: unknown[]; (values = order.next(columns)).length > 0;) {
      for (const { bytes, from } of storeRecords({ ...columns, values }, memory.codec)) {
        this.onDisk.push(spilled(memory, memory.files.append(bytes, 1), columns.times[from], progress));
      }
      // An empty batch lets the event loop turn.
      yield batchOf(progress);
    }
    memory.allowance(this, (this.bytes = 0));
  }

  private *giveAll(substream: Substream): Generator<Emission> {
    const { columns, settings } = this;
    // Once any run is on disk the rest goes there too, which leaves the memory to the keyed step.
    if (this.onDisk.length > 0) yield* this.spill(substream);
    let left = this.inMemory.reduce((records, { length }) => records + length, 0);
    const bytesEach = this.bytes / (left || 1);
    const order = new TimeOrder([...this.onDisk.splice(0), ...this.inMemory.splice(0)]);
    for (let values: unknown[]; (values = order.next(columns)).length > 0;) {
      const { times, watermarks } = columns;
      for (let index = 0; index < values.length; index++) watermarks[index] = times[index] - settings.lagMs;
      this.memory.allowance(this, (left -= values.length) * bytesEach);
      yield batchOf({ substream, watermarkMs: watermarks[values.length - 1], idle: false }, { ...columns, values });
    }
  }
}

function spilled({ codec }: Memory, extent: Extent, earliestMs: number, progress: Progress): Waiting {
  const open = (): StoredBatch => {
    const records = loadRecords(extent.read(), codec);
    extent.release(1);
    return new StoredBatch(batchOf(progress, records));
  };
  return { earliestMs, open };
}
