import { type Batch, BATCH_SIZE, LEFT, type Progress, RIGHT, SIDE_NAMES } from "../../data/batch.js";
import { Substream } from "../../data/substream.js";
import { givesLeftRecords, type JoinNode, keepsUnmatched } from "../../plan/nodes.js";
import { type HeldRecords, keyIdOf } from "../../state/held-records.js";
import { SlotGroups } from "../../state/slot-groups.js";
import type { TimeWindow } from "../../time/window-grid.js";
import type { KeyedScope, PendingOutput } from "../keyed/scope.js";
import { JoinOutput } from "./join-output.js";

const FULL_SLOTS = 2 * BATCH_SIZE;

/** Every join's output. It waits as groups of slots, and becomes pairs only as fast as the sinks take them. */
export class Matches implements PendingOutput {
  substream = new Substream([]);
  /** By side: whether a record without a partner gives a row. */
  readonly keepsUnmatched: readonly boolean[];
  readonly givesLeftRecords: boolean;
  full = false;
  private readonly givesMatched: boolean;
  private readonly groups = new SlotGroups();
  private readonly output: JoinOutput;

  constructor(
    node: JoinNode,
    readonly held: HeldRecords,
    private readonly scope: KeyedScope,
  ) {
    this.keepsUnmatched = SIDE_NAMES.map((side) => keepsUnmatched(node.type, side));
    this.givesLeftRecords = givesLeftRecords(node.type);
    this.givesMatched = node.type !== "anti";
    this.output = new JoinOutput(node.output, scope.context);
  }

  get isEmpty(): boolean {
    return this.groups.size === 0;
  }

  /** Takes one key's records in a window: the lefts from `start`, and then the rights up to `end`. */
  addWindow(
    slots: Int32Array,
    start: number,
    firstRight: number,
    end: number,
    keyId: number,
    window: TimeWindow,
  ): void {
    const { held, groups } = this;
    held.watcher?.fired(slots, start, firstRight, end, window);
    if (start < firstRight && firstRight < end) {
      for (let at = start; at < end; at++) held.markMatched(slots[at]);
      if (!this.givesMatched) return;
    } else if (!this.keepsUnmatched[start === firstRight ? RIGHT : LEFT]) return;
    const givenEnd = this.givesLeftRecords ? firstRight : end;
    groups.add(slots, start, firstRight, slots, firstRight, givenEnd, keyId, this.scope.outputWatermarkMs, window);
    if (groups.slotCount >= FULL_SLOTS) this.full = true;
  }

  /** `partner` is of the other side, or NONE. */
  addPair(slot: number, partner: number): void {
    const { groups } = this;
    const list = this.held.lists[slot];
    // Swaps the two if `slot` is the right one, without a branch that would be mispredicted.
    const swap = (slot ^ partner) & -(list & 1);
    groups.addPair(slot ^ swap, partner ^ swap, keyIdOf(list), this.scope.outputWatermarkMs);
    if (groups.size * 2 >= FULL_SLOTS) this.full = true;
  }

  *flush(): Generator<Batch> {
    const { groups, held } = this;
    if (groups.size > 0) {
      held.watcher?.joined(groups.slots, groups.bounds, groups.size);
      yield* this.output.run(groups, held, this.scope.keys, this.substream);
    }
    groups.size = 0;
    this.full = false;
    held.recycle();
  }

  /** Call once when the input has ended. */
  end(): void {
    this.output.end();
  }

  *finish(progress: Progress): Generator<Batch> {
    yield* this.flush();
    yield* this.output.finish(progress);
  }
}
