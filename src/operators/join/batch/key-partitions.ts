import { type Batch, LEFT, RIGHT } from "../../../data/batch.js";
import type { Memory } from "../../../storage/memory.js";
import { SpillQueue } from "../../order/spill-queue.js";

/** A hash has enough bits for five levels of this many parts. */
const FAN_OUT = 32;
const MOST_LEVELS = 5;
const MOST_BLOCK_BYTES = 128 * 1024;
const LEAST_BLOCK_BYTES = 8 * 1024;
/** Fewer records than this are not worth splitting, however low the memory limit. */
const LEAST_TO_SPLIT = 512;
/** In memory, with its index, a partition takes about this many times its bytes on disk. */
const GROWTH_IN_MEMORY = 2;

/** The blocks in transit, one for each partition, take an eighth of the budget. */
export function blockBytesOf({ budgetBytes }: Memory): number {
  return Math.max(LEAST_BLOCK_BYTES, Math.min(MOST_BLOCK_BYTES, budgetBytes / (8 * FAN_OUT)));
}

/** Both sides of a join on disk, in partitions by key. Each side keeps its order within a partition. */
export class KeyPartitions {
  /** By partition, and then by side. */
  private readonly queues: SpillQueue[][];

  /** `heldSides` are those that the join of a partition keeps in memory. */
  constructor(
    private readonly memory: Memory,
    private readonly heldSides: readonly number[],
    private readonly level = 0,
  ) {
    const blockBytes = blockBytesOf(memory);
    this.queues = Array.from({ length: FAN_OUT }, () =>
      [LEFT, RIGHT].map((side) => new SpillQueue(memory, side, blockBytes)),
    );
  }

  /** A record's position is its place in its side's input. A number stands for positions that count up from it. */
  add(batch: Batch, positions: number | Float64Array): void {
    const { keys, hashes, sides } = batch;
    for (let index = 0; index < keys.length; index++) {
      const position = typeof positions === "number" ? positions + index : positions[index];
      // Missing keys match nothing, so they can be spread evenly. Hashes are stirred, since threads chose by them too.
      const spread = Math.imul(keys[index] === null ? position : hashes[index], 0x2c1b3c6d);
      this.queues[(spread << (5 * this.level)) >>> 27][sides[0]].add(batch, index, position);
    }
  }

  /** Gives each partition's queues by side, after splitting any that would not fit in memory. Undefined is a pause. */
  *each(): Generator<SpillQueue[] | undefined> {
    const { queues, memory, heldSides, level } = this;
    for (const queue of queues.flat()) queue.flush();
    const held = (partition: SpillQueue[], what: "size" | "bytes"): number =>
      heldSides.reduce((total, side) => total + partition[side][what], 0);
    const all = queues.reduce((total, partition) => total + held(partition, "size"), 0);
    for (let partition; (partition = queues.pop());) {
      const records = held(partition, "size");
      const fits = GROWTH_IN_MEMORY * held(partition, "bytes") <= memory.budgetBytes || records < LEAST_TO_SPLIT;
      // A partition with most of the records has one hot key, which no split can part.
      if (fits || records > all / 2 || level + 1 === MOST_LEVELS) {
        if (partition.some(({ size }) => size > 0)) yield partition;
        continue;
      }
      const parts = new KeyPartitions(memory, heldSides, level + 1);
      for (const queue of partition)
        for (let next; (next = queue.shift()); yield) parts.add(next.batch, next.positions);
      yield* parts.each();
    }
  }
}
