import { type Batch, BATCH_SIZE, batchOf, type Progress } from "../../data/batch.js";
import type { IntervalJoinNode, KeyedNode } from "../../plan/nodes.js";
import { MOST_BATCHES } from "../sort/addresses.js";
import type { StoredBatch } from "../sort/stored-batch.js";
import type { KeyedScope } from "../keyed/scope.js";
import { namesFields } from "../selectors.js";
import { Evidence } from "./evidence.js";
import { HashGroups } from "./hash-groups.js";
import { type HashedBatch, HeldRows } from "./held-rows.js";
import { IntervalRows } from "./interval-rows.js";
import { KeyCursor } from "./key-cursor.js";
import { RowKeys } from "./row-keys.js";
import { RowResults } from "./row-results.js";

const STEPS_PER_PAUSE = 64;

/**
 * Batch mode's short way for an interval join of files, where results of different keys may come in any order. It takes
 * all that the sort holds, and joins it a key at a time. So rows are used in about the order in which they lie in memory.
 * It needs the command's rows, all in memory, and no watcher of single records.
 */
export class BulkJoin {
  /** True once the records must go the usual way. */
  private hasGivenUp = false;
  private taken: { rows: HeldRows; onDone: () => void } | undefined;

  constructor(
    private readonly node: IntervalJoinNode,
    private readonly scope: KeyedScope,
    private readonly keys: RowKeys,
  ) {}

  giveUp(): void {
    this.hasGivenUp = true;
  }

  /** Makes the copy of a batch that the sort holds. Its keys are hashed now, while its rows are in the cache. */
  store(batch: Batch): StoredBatch | undefined {
    const hashed = this.hasGivenUp ? undefined : this.keys.hashed(batch);
    if (!hashed) this.giveUp();
    return hashed;
  }

  /** Empties the list of what `store` made. False if the sort must give its records the usual way. */
  take(batches: StoredBatch[], onDone: () => void): boolean {
    if (this.hasGivenUp || batches.length > MOST_BATCHES) return false;
    this.taken = { rows: new HeldRows(batches.splice(0) as HashedBatch[]), onDone };
    return true;
  }

  /** Gives the results of what it has taken, with empty batches between so that the event loop can turn. */
  *results(progress: Progress): Generator<Batch> {
    if (!this.taken) return;
    const { node, scope, keys } = this;
    const { rows, onDone } = this.taken;
    this.taken = undefined;
    const evidence = new Evidence(rows, keys, scope.watcher, progress);
    const groups = new HashGroups(rows);
    const results = new RowResults(node.join.call, rows);
    const interval = new IntervalRows(node, rows, new KeyCursor(rows, groups, keys), results, scope.ledgers);
    yield* withPauses(evidence.showFirst(), progress);
    yield* withPauses(groups.build(), progress);
    for (let hasMore = true; hasMore; yield results.take(progress)) hasMore = interval.list(8 * BATCH_SIZE);
    yield* withPauses(evidence.showRest(), progress);
    onDone();
  }
}

/** Only for functions of our own, which need no key and never fail. */
export function bulkJoinFor(node: KeyedNode, scope: KeyedScope): BulkJoin | undefined {
  if (node.kind !== "intervalJoin" || !node.join.call.ignoresKey || !node.keys.every(namesFields)) return undefined;
  return new BulkJoin(node, scope, new RowKeys(node.keys));
}

function* withPauses(steps: Iterable<void>, progress: Progress): Generator<Batch> {
  let count = 0;
  for (const _ of steps) if (++count % STEPS_PER_PAUSE === 0) yield batchOf(progress);
}
