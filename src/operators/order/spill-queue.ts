import { type Batch, BATCH_SIZE, batchOf, keyAt, nanosAt, SIDE_COLUMNS } from "../../data/batch.js";
import { Substream } from "../../data/substream.js";
import type { Memory } from "../../storage/memory.js";
import type { Extent } from "../../storage/spill-files.js";
import { readValue, writeValue } from "../../storage/values.js";
import { ByteCursor } from "../../util/byte-cursor.js";
import { ByteWriter } from "../../util/byte-writer.js";

export const NO_PROGRESS = { substream: new Substream([]), watermarkMs: -Infinity, idle: false };

const BLOCK_BYTES = 128 * 1024;

/** Records of one side, each with a number that gives its place in the order of the output. */
export interface Positioned {
  readonly batch: Batch;
  readonly positions: Float64Array;
}

/** A first-in, first-out queue of records on disk. It keeps their times, origins, keys and positions. */
export class SpillQueue {
  /** How many records were added. */
  size = 0;
  private readonly blocks: Extent[] = [];
  private next = 0;
  private readonly out = new ByteWriter();
  private unwritten = 0;

  constructor(
    private readonly memory: Memory,
    private readonly side: number,
    private readonly blockBytes = BLOCK_BYTES,
  ) {}

  add(batch: Batch, index: number, position: number): void {
    const key = batch.keys.length > 0 ? keyAt(batch, index) : undefined;
    const { values, rows, times, origins } = batch;
    this.addRecord(values[index], rows[index], times[index], nanosAt(batch, index), origins[index], key, position);
  }

  addRecord(
    value: unknown,
    row: number,
    timeMs: number,
    nanos: number,
    origin: number,
    key: unknown,
    position: number,
  ): void {
    const { out } = this;
    this.size++;
    out.float64(position);
    out.float64(timeMs);
    out.int32(nanos);
    out.float64(origin);
    writeValue(key, out, "key");
    const start = out.openSized();
    this.memory.codec.write(value, row, out);
    out.closeSized(start);
    if (++this.unwritten === BATCH_SIZE || out.length >= this.blockBytes) this.flush();
  }

  flush(): void {
    if (this.unwritten > 0) this.blocks.push(this.memory.files.append(this.out.take(), 1));
    this.unwritten = 0;
  }

  shift(): Positioned | undefined {
    if (this.next === this.blocks.length) this.flush();
    const block = this.blocks.at(this.next);
    if (!block) return undefined;
    this.next++;
    const cursor = new ByteCursor(block.read());
    block.release(1);
    const [positions, times, nanos, origins, starts]: number[][] = [[], [], [], [], []];
    const keys: unknown[] = [];
    while (cursor.hasMore) {
      positions.push(cursor.float64());
      times.push(cursor.float64());
      nanos.push(cursor.int32());
      origins.push(cursor.float64());
      keys.push(readValue(cursor));
      starts.push(cursor.at + 4);
      cursor.at = cursor.int32() + cursor.at;
    }
    const batch = batchOf(NO_PROGRESS, {
      ...this.memory.codec.read(cursor.bytes, Int32Array.from(starts)),
      times: Float64Array.from(times),
      nanos: Int32Array.from(nanos),
      origins: Float64Array.from(origins),
      sides: SIDE_COLUMNS[this.side],
      keys: keys[0] === undefined ? [] : keys,
    });
    return { batch, positions: Float64Array.from(positions) };
  }
}
