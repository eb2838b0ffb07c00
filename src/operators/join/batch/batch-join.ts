import { type Batch, BATCH_SIZE, batchOf, END_OF_TIME, LEFT, type Message, RIGHT } from "../../../data/batch.js";
import { Substream } from "../../../data/substream.js";
import type { JoinNode } from "../../../plan/nodes.js";
import { TimeRule } from "../../../plan/time-rule.js";
import type { SlotGroups } from "../../../state/slot-groups.js";
import { grown } from "../../../util/growable.js";
import type { KeyedOperator, KeyedScope, StepState } from "../../keyed/scope.js";
import type { Emission } from "../../operator.js";
import type { InputOrder } from "../../order/input-order.js";
import { SpillQueue } from "../../order/spill-queue.js";
import { JoinOutput } from "../join-output.js";
import { Matches } from "../matches.js";
import { BatchRecords, INDEX_BYTES } from "./batch-records.js";
import { IndexJoin } from "./index-join.js";
import { SpilledResults } from "./spilled-results.js";

const MOST_PARTITIONS = 512;
/** Fewer records than this are not worth a partition of their own, however low the memory limit. */
const LEAST_PER_PARTITION = 16;
const MOST_BLOCK_BYTES = 128 * 1024;
const LEAST_BLOCK_BYTES = 8 * 1024;

/**
 * A join of inputs that end, behind an InputOrder. If the held side fits in memory, IndexJoin takes the batches as they
 * come. If not, this is a Grace hash join: both sides go to disk in partitions by key, each partition is joined alone,
 * and the results are merged back into the order of the input.
 *
 * The results that have a left record leave on one substream, and the unmatched right records on a second.
 */
export class BatchJoin implements KeyedOperator {
  readonly takesChunks = true;
  readonly runsLong = true;
  readonly substream = new Substream([]);
  readonly logic: StepState;
  private readonly unmatchedRights = new Substream([this.substream]);
  private readonly rule: TimeRule;
  private readonly records: BatchRecords;
  private readonly matches: Matches<BatchRecords>;
  private readonly output: JoinOutput;
  private inMemory: IndexJoin | undefined;
  /** By partition, and then by side. */
  private partitions: SpillQueue[][] | undefined;
  /** Where the matches go while partitions are joined. */
  private spilled: SpilledResults | undefined;
  /** By slot, while partitions are joined. */
  private positions = new Float64Array(0);
  private blockBytes = MOST_BLOCK_BYTES;

  constructor(
    private readonly node: JoinNode,
    readonly scope: KeyedScope,
    private readonly heldInput: InputOrder["held"],
  ) {
    const records = (this.records = new BatchRecords(scope.ledgers, scope.context.memory));
    this.rule = new TimeRule(node);
    this.output = new JoinOutput(node.output, scope.context);
    this.matches = new Matches(node, records, scope, {
      run: (groups, ...rest) => (this.spilled ? this.spill(groups) : this.output.run(groups, ...rest)),
      finish: (progress) => this.output.finish(progress),
      end: () => this.output.end(),
    });
    this.matches.substream = this.substream;
    this.logic = {
      output: this.matches,
      // A batch job takes no checkpoints.
      state: { size: 0, logged: 0, save: () => [], restore: () => Promise.resolve() },
      waitingForMs: () => Infinity,
      held: () => ({ records: records.end - 1, timers: 0 }),
      // Every key has records until all go at once.
      markKeys: (live) => live.fill(records.end > 1 ? 1 : 0, 1).length,
    };
    scope.side.substream = new Substream([this.substream]);
  }

  *receive(message: Message): Generator<Emission> {
    if (message.kind === "batch") return yield* this.accept(message);
    if (message.kind === "open") {
      this.substream.upstream.push(message.substream);
      for (const substream of [this.substream, this.unmatchedRights]) yield { kind: "open", substream };
    } else {
      yield* this.partitions
        ? this.joinPartitions(this.partitions)
        : this.endInMemory(this.inMemory ?? this.newJoin(0));
      this.scope.watermarkMs = END_OF_TIME;
      this.matches.end();
    }
    // Nothing is late here, so the stream of late records is empty.
    yield { kind: "side", message: { kind: message.kind, substream: this.scope.side.substream } };
  }

  /** All threads end at one watermark, and have none before that. */
  advanceTo(): Emission[] {
    return [];
  }

  private *accept(batch: Batch): Generator<Emission> {
    const { length } = batch.values;
    if (length === 0) return;
    const ledger = this.scope.ledgers[batch.sides[0]];
    if (!this.inMemory && !this.partitions) this.chooseStrategy();
    this.scope.watcher?.arriving(batch);
    const firstPosition = ledger.received;
    ledger.received += length;
    const { partitions, inMemory } = this;
    if (inMemory) return yield* this.flushing(inMemory.join(batch));
    for (let index = 0; index < length; index++) {
      const position = firstPosition + index;
      // Missing keys match nothing, so they can be spread evenly. Hashes are stirred, since threads chose by them too.
      const spread = batch.keys[index] === null ? position : Math.imul(batch.hashes[index], 0x2c1b3c6d) >>> 12;
      partitions![spread % partitions!.length][batch.sides[0]].add(batch, index, position);
    }
  }

  private newJoin(held: number): IndexJoin {
    return new IndexJoin(this.rule, this.matches, this.scope, held);
  }

  private chooseStrategy(): void {
    const { memory } = this.scope.context;
    const { records, bytes } = this.heldInput;
    this.scope.watcher?.expect?.(records);
    const neededBytes = bytes + records * INDEX_BYTES;
    if (neededBytes <= memory.budgetBytes) return void (this.inMemory = this.newJoin(records));
    // Half the budget for each leaves room for partitions that are larger than the mean, and for the blocks in transit.
    const wanted = Math.min((2 * neededBytes) / memory.budgetBytes, records / LEAST_PER_PARTITION, MOST_PARTITIONS);
    const length = Math.ceil(wanted);
    this.blockBytes = Math.max(LEAST_BLOCK_BYTES, Math.min(MOST_BLOCK_BYTES, memory.budgetBytes / (8 * length)));
    this.partitions = Array.from({ length }, () =>
      [LEFT, RIGHT].map((side) => new SpillQueue(memory, side, this.blockBytes)),
    );
  }

  private *endInMemory(join: IndexJoin): Generator<Emission> {
    yield* this.flushing(join.endLeft());
    yield* this.close(this.substream);
    this.matches.substream = this.unmatchedRights;
    yield* this.flushing(join.endRight());
    yield* this.close(this.unmatchedRights);
  }

  private *joinPartitions(partitions: SpillQueue[][]): Generator<Emission> {
    const [withLeft, rightsAlone] = [0, 1].map(() => new SpilledResults(this.scope.context.memory, this.blockBytes));
    for (const queue of partitions.flat()) queue.flush();
    for (let queues; (queues = partitions.pop());) {
      const join = this.newJoin(queues[RIGHT].size + (this.rule.holdsLeft ? queues[LEFT].size : 0));
      yield* this.flushing(this.scope.keys.sweep());
      (this.spilled = withLeft).startRun();
      for (const queue of queues.toReversed()) {
        for (let next; (next = queue.shift()); yield this.pause()) {
          const { end } = this.records;
          if (this.positions.length < end + BATCH_SIZE) this.positions = grown(this.positions, end + BATCH_SIZE);
          this.positions.set(next.positions, end);
          yield* this.flushing(join.join(next.batch));
        }
      }
      yield* this.flushing(join.endLeft());
      yield* this.matches.flush();
      (this.spilled = rightsAlone).startRun();
      yield* this.flushing(join.endRight());
    }
    yield* withLeft.replay(this.output, this.substream);
    yield* this.close(this.substream);
    yield* rightsAlone.replay(this.output, (this.matches.substream = this.unmatchedRights));
    yield* this.close(this.unmatchedRights);
  }

  private spill(groups: SlotGroups): Batch[] {
    // Only a function of the user's is given the keys.
    const keys = this.node.output.kind === "closure" ? this.scope.keys : undefined;
    this.spilled!.add(groups, this.records, keys, this.positions);
    return [];
  }

  private *flushing(work: Iterable<void>): Generator<Emission> {
    for (const _ of work) {
      yield* this.matches.flush();
      yield this.pause();
    }
  }

  /** An empty batch lets the event loop turn. */
  private pause(): Batch {
    return batchOf({ substream: this.matches.substream, watermarkMs: -Infinity, idle: false });
  }

  private *close(substream: Substream): Generator<Emission> {
    yield* this.matches.finish({ substream, watermarkMs: -Infinity, idle: false });
    yield { kind: "close", substream };
  }
}
