import { type Batch, BATCH_SIZE, batchOf, END_OF_TIME, LEFT, type Message, RIGHT } from "../../../data/batch.js";
import { Substream } from "../../../data/substream.js";
import { giveBackJoinKernel, type JoinKernel, takeJoinKernel } from "../../../kernels/join-kernel.js";
import { hasLeftTimes, type JoinNode } from "../../../plan/nodes.js";
import { TimeRule } from "../../../plan/time-rule.js";
import type { SlotGroups } from "../../../state/slot-groups.js";
import { grown } from "../../../util/growable.js";
import type { KeyedOperator, KeyedScope, StepState } from "../../keyed/scope.js";
import type { Emission } from "../../operator.js";
import { JoinOutput } from "../join-output.js";
import { Matches } from "../matches.js";
import { BatchRecords } from "./batch-records.js";
import { IndexJoin } from "./index-join.js";
import { KeyFilter } from "./key-filter.js";
import { KeyPartitions } from "./key-partitions.js";
import { KeyedRecords } from "./keyed-records.js";
import { SpilledResults } from "./spilled-results.js";

/** With so many results in a batch, the code that runs once for each costs little, and so does compiling it. */
const LARGE_BATCH_SIZE = 4 * BATCH_SIZE;

/** What the steps that take the results ask for. */
interface Followers {
  /** False where they are all sinks. */
  readonly needsTimes: boolean;
  /** True where they are sinks on this thread that take rows, and so make no objects. */
  readonly takeLargeBatches: boolean;
}

/**
 * A join of inputs that end, behind an InputOrder. IndexJoin takes the batches as they come, for as long as the held side
 * fits in memory. After that this is a Grace hash join: both sides go to disk in partitions by key, each partition is joined alone,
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
  /** Of all the input, or of the partition that is being joined. */
  private join: IndexJoin;
  private recordsBeforeProbing = 0;
  private hasToldSize = false;
  private filter: KeyFilter | undefined;
  private partitions: KeyPartitions | undefined;
  /** Where the matches go while partitions are joined. */
  private spilled: SpilledResults | undefined;
  /** By slot, while partitions are joined. */
  private positions = new Float64Array(0);

  constructor(
    private readonly node: JoinNode,
    readonly scope: KeyedScope,
    { needsTimes, takeLargeBatches }: Followers,
  ) {
    const records = (this.records = new BatchRecords(scope.ledgers, scope.context.memory));
    this.rule = new TimeRule(node);
    const batchSize = takeLargeBatches && node.output.kind !== "closure" ? LARGE_BATCH_SIZE : BATCH_SIZE;
    this.output = new JoinOutput(node.output, scope.context, needsTimes, hasLeftTimes(node), batchSize);
    this.matches = new Matches(node, records, scope, {
      run: (groups, held, _keys, substream) =>
        this.spilled ? this.spill(groups) : this.output.run(groups, held, this.join.input, substream),
      batchSize,
      finish: (progress) => this.output.finish(progress),
      end: () => this.output.end(),
    });
    this.matches.substream = this.substream;
    this.join = this.newJoin(takeJoinKernel());
    this.logic = {
      output: this.matches,
      // A batch job takes no checkpoints.
      state: { size: 0, logged: 0, save: () => [], restore: () => Promise.resolve() },
      waitingForMs: () => Infinity,
      held: () => ({ records: records.end - 1, keys: records.end > 1 ? this.join.input.keys.size : 0, timers: 0 }),
      markKeys: () => 0,
    };
    scope.side.substream = new Substream([this.substream]);
  }

  *receive(message: Message): Generator<Emission> {
    if (message.kind === "batch") return yield* this.accept(message);
    if (message.kind === "open") {
      this.substream.upstream.push(message.substream);
      for (const substream of [this.substream, this.unmatchedRights]) yield { kind: "open", substream };
    } else {
      this.tellSize();
      yield* this.partitions ? this.joinPartitions(this.partitions) : this.endInMemory(this.join);
      this.scope.watermarkMs = END_OF_TIME;
      this.matches.end();
      giveBackJoinKernel(this.join.input.kernel);
    }
    // Nothing is late here, so the stream of late records is empty.
    yield { kind: "side", message: { kind: message.kind, substream: this.scope.side.substream } };
  }

  /** All threads end at one watermark, and have none before that. */
  advanceTo(): Emission[] {
    return [];
  }

  /** From now on, right records that can have no partner are only counted. A watcher must follow every record, so not with one. */
  filterRights(leftHashes: () => Int32Array): void {
    if (!this.records.watcher) this.filter = new KeyFilter(leftHashes(), this.scope.context.memory.codec);
  }

  private *accept(batch: Batch): Generator<Emission> {
    const { length } = batch.values;
    if (length === 0) return;
    const [side] = batch.sides;
    const ledger = this.scope.ledgers[side];
    this.scope.watcher?.arriving(batch);
    const kept = side === RIGHT && this.filter ? this.filter.narrow(batch) : batch;
    if (!this.join.holds(batch)) this.tellSize();
    else {
      this.recordsBeforeProbing += length;
      if (!this.partitions && !this.join.input.hasRoomFor(kept)) yield* this.startPartitions();
    }
    const position = ledger.received;
    ledger.received += length;
    ledger.unmatched += length - kept.values.length;
    if (kept.values.length === 0) return;
    if (this.partitions) this.partitions.add(kept, position);
    else yield* this.flushing(this.join.join(kept));
  }

  private tellSize(): void {
    if (!this.hasToldSize) this.scope.watcher?.expect?.(this.recordsBeforeProbing);
    this.hasToldSize = true;
  }

  private newJoin(kernel: JoinKernel): IndexJoin {
    return new IndexJoin(this.rule, this.matches, new KeyedRecords(this.records, kernel, this.rule));
  }

  /** Moves what is held to disk. */
  private *startPartitions(): Generator<Emission> {
    const { memory } = this.scope.context;
    const positions = [0, 0];
    this.partitions = new KeyPartitions(memory, this.rule.holdsLeft ? [LEFT, RIGHT] : [RIGHT]);
    for (const held of this.records.batches) {
      this.partitions.add(this.join.input.batchOf(held), positions[held.side]);
      positions[held.side] += held.lists.length;
      yield this.pause();
    }
    this.records.forgetFrom(1);
    // A kernel's memory never shrinks, so the partitions get a new one.
    this.join = this.newJoin(takeJoinKernel());
  }

  private *endInMemory(join: IndexJoin): Generator<Emission> {
    yield* this.flushing(join.endLeft());
    yield* this.close(this.substream);
    this.matches.substream = this.unmatchedRights;
    yield* this.flushing(join.endRight());
    yield* this.close(this.unmatchedRights);
  }

  private *joinPartitions(input: KeyPartitions): Generator<Emission> {
    const { memory } = this.scope.context;
    const { blockBytes, partitions } = input.finish();
    const [withLeft, rightsAlone] = [0, 1].map(() => new SpilledResults(memory, blockBytes, this.output.readsTimes));
    for (const queues of partitions) {
      yield this.pause();
      if (!queues) continue;
      const join = (this.join = this.newJoin(this.join.input.kernel));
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
    const keys = this.node.output.kind === "closure" ? this.join.input : undefined;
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
