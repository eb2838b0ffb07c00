import type { ByteSink } from "../data/chunk.js";
import { type Loaded, type RecordCodec, StoredChunk } from "./records.js";
import type { Extent } from "./spill-files.js";

// A chunk is read whole once this many of its records were asked for within this many reads of any.
const MISSES_TO_LOAD = 4;
const RECENT_READS = 256;

/** The spilled chunks that are in memory for now, oldest first. */
export class ChunkCache {
  reads = 0;
  private readonly chunks = new Set<SpilledChunk>();
  private bytes = 0;

  constructor(
    readonly codec: RecordCodec,
    private readonly limitBytes: number,
  ) {}

  add(added: SpilledChunk): void {
    for (const chunk of this.chunks) {
      if (this.bytes + added.extent.length <= this.limitBytes) break;
      this.chunks.delete(chunk);
      this.bytes -= chunk.extent.length;
      chunk.whole = undefined;
    }
    this.chunks.add(added);
    this.bytes += added.extent.length;
  }
}

/** Records on disk. They are read singly where the reads are scattered, and as a block where they are not. */
export class SpilledChunk extends StoredChunk {
  readonly size: number;
  /** A record that was kept once made would be back in memory. */
  readonly isCostly = false;
  readonly pinnedBytes = 0;
  whole: { bytes: Buffer; loaded?: Loaded } | undefined;
  private misses = 0;
  private firstMissAt = -Infinity;

  constructor(
    readonly extent: Extent,
    private readonly starts: Int32Array,
    private readonly cache: ChunkCache,
  ) {
    super();
    this.size = starts.length - 1;
  }

  record(row: number): unknown {
    const { codec } = this.cache;
    const whole = this.wholeIfWanted();
    if (!whole) return codec.loadOne(this.extent.read(this.starts[row], this.starts[row + 1]));
    const { values, rows } = (whole.loaded ??= codec.load(whole.bytes, this.starts));
    return values[row].record(rows[row]);
  }

  byteLength(row: number): number {
    return this.starts[row + 1] - this.starts[row];
  }

  store(row: number, out: ByteSink): void {
    const [from, to] = [this.starts[row], this.starts[row + 1]];
    out.raw(this.wholeIfWanted()?.bytes.subarray(from, to) ?? this.extent.read(from, to));
  }

  private wholeIfWanted(): SpilledChunk["whole"] {
    const now = ++this.cache.reads;
    if (this.whole) return this.whole;
    if (now - this.firstMissAt > RECENT_READS) {
      this.firstMissAt = now;
      this.misses = 0;
    }
    if (++this.misses < MISSES_TO_LOAD) return undefined;
    this.cache.add(this);
    return (this.whole = { bytes: this.extent.read() });
  }
}
