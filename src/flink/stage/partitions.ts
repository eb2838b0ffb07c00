import { createHash } from "node:crypto";
import type { SavedPartition } from "../../checkpoints/manifest.js";
import type { Source } from "../../contracts/source.js";
import { MAX_PARTITIONS, OFFSET_SPAN, offsetOf, originOf, partitionIndexOf } from "../../data/origin.js";
import type { Plan } from "../../plan/plan.js";
import type { Scheduler } from "../../runtime/scheduler.js";
import { SplitReader } from "../../runtime/split-reader.js";
import { WatersmeetError } from "../../util/errors.js";
import type { Counts } from "./counts.js";

export interface PartitionName {
  readonly source: string;
  readonly partition: string;
  /** Its numbering among all the job's partitions. In batch mode that orders records of one time. */
  readonly rank: number;
}

/** An id has as many whole bytes as a float64 holds exactly. */
const ID_BYTES = 6;

/**
 * The partitions that this process reads or has heard of. An origin counts them in this process alone, so between
 * processes a partition goes by a checksum of its name.
 */
export class TaskPartitions {
  private readonly readers: SplitReader[] = [];
  private readonly ranks: number[] = [];
  private readonly ids: (number | undefined)[] = [];
  private readonly numbers = new Map<number, number>();
  private readonly sources = new Map<string, Source<unknown>>();
  private lastId = NaN;
  private lastNumber = 0;

  constructor(
    plan: Plan,
    private readonly counts: Counts,
    private readonly scheduler: Scheduler,
  ) {
    for (const [node, { name }] of plan.steps) if (node.kind === "source") this.sources.set(name, node.source);
  }

  add({ source, partition, rank }: PartitionName, saved?: SavedPartition): SplitReader {
    const { readers } = this;
    if (readers.length === MAX_PARTITIONS) {
      throw new WatersmeetError(`The job has more than ${MAX_PARTITIONS} partitions. Merge some of its files.`);
    }
    // A savepoint may hold records of a source that has been renamed since.
    const reader = this.sources.get(source) ?? { read: () => [] };
    readers.push(
      new SplitReader(reader, partition, readers.length, this.counts.ofSource(source), this.scheduler, saved),
    );
    this.ranks.push(rank);
    this.ids.push(undefined);
    return readers.at(-1)!;
  }

  learn(id: number, name: PartitionName, hasLines: boolean): void {
    if (this.numbers.has(id)) return;
    const reader = this.add(name);
    reader.numbering = { hasLines, lastOffset: 0 };
    this.numbers.set(id, reader.number);
    this.ids[reader.number] = id;
  }

  splitReaderOf(origin: number): SplitReader {
    return this.readers[partitionIndexOf(origin)];
  }

  rankOf(origin: number): number {
    return this.ranks[partitionIndexOf(origin)];
  }

  idOf(origin: number): number {
    return (this.ids[partitionIndexOf(origin)] ??= checksumOf(this.splitReaderOf(origin)));
  }

  offsetOf(origin: number): number {
    const reader = this.splitReaderOf(origin);
    if (reader.numbering.lastOffset < OFFSET_SPAN) return offsetOf(origin);
    const { line, offset } = reader.positionOf(origin);
    return line ?? offset!;
  }

  originOf(id: number, offset: number): number {
    if (id !== this.lastId) [this.lastId, this.lastNumber] = [id, this.numbers.get(id)!];
    if (offset < OFFSET_SPAN) return originOf(this.lastNumber, offset);
    const reader = this.readers[this.lastNumber];
    reader.numbering = { ...reader.numbering, lastOffset: offset };
    return originOf(reader.number, offset % OFFSET_SPAN);
  }
}

function checksumOf({ ledger, id }: SplitReader): number {
  return createHash("sha256")
    .update(JSON.stringify([ledger.name, id]))
    .digest()
    .readUIntLE(0, ID_BYTES);
}
