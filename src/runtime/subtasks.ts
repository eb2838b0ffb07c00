import type { SavedPartition, SavedThread } from "../checkpoints/manifest.js";
import type { Ledger } from "../data/ledger.js";
import type { Remote } from "../transport/rpc.js";
import type { Assignment } from "./partitions.js";
import type { Settled, SubtaskControl } from "./subtask.js";
import type { StatePlace } from "./subtask-state.js";

type Control = SubtaskControl | Remote<SubtaskControl>;

function total(settled: readonly Settled[], name: "sent" | "handled"): number {
  return settled.reduce((sum, subtask) => sum + subtask[name], 0);
}

/** Steers all the threads of a job as one. */
export class Subtasks {
  private announcing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly all: readonly Control[],
    private readonly onLedger: (thread: number, ledger: Ledger) => void,
  ) {}

  each<T>(call: (subtask: Control, thread: number) => T): Promise<Awaited<T>[]> {
    return Promise.all(this.all.map(call));
  }

  /** Its readers hear last, so that no thread gets a record from a partition that it does not know. */
  announce(partition: Assignment): Promise<unknown> {
    const tell = (readers: boolean): Promise<unknown> =>
      this.each((subtask, thread) => partition.threads.includes(thread) === readers && subtask.addPartition(partition));
    // On one thread at once, so that the source's other partitions cannot all end before it.
    if (this.all.length === 1) return tell(true);
    return (this.announcing = this.announcing.then(() => tell(false)).then(() => tell(true)));
  }

  /**
   * Pauses every thread, and waits until nothing is on its way between them. It also gives each keyed step one
   * watermark on all threads, the highest, since its keys may be dealt out anew after a restore.
   */
  async drain(): Promise<void> {
    let before: readonly Settled[] = [];
    let raised: number[] | undefined;
    for (;;) {
      const settled = await this.each((subtask) => subtask.settle(raised));
      settled.forEach(({ ledger }, thread) => this.onLedger(thread, ledger));
      if (settled.length === 1) return;
      const sent = total(settled, "sent");
      const isStill =
        before.length > 0 &&
        [total(settled, "handled"), total(before, "handled"), total(before, "sent")].every((count) => count === sent);
      const highest = settled[0].watermarks.map((_, step) =>
        Math.max(...settled.map(({ watermarks }) => watermarks[step])),
      );
      if (isStill && settled.every(({ watermarks }) => watermarks.every((ms, step) => ms === highest[step]))) return;
      raised = isStill ? highest : undefined;
      before = settled;
    }
  }

  /** Call after `drain`. */
  async save(
    partitions: readonly Assignment[],
    place?: StatePlace,
  ): Promise<{ partitions: SavedPartition[]; threads: SavedThread[] }> {
    const saved = await this.each((subtask) => subtask.save(place));
    const positions = new Map(saved.flatMap(([own]) => [...own]));
    const unread = { position: undefined, records: 0, rejected: 0, hasLines: false, lastOffset: 0, ended: false };
    return {
      partitions: partitions.map(
        ({ source, id, saved }, number) => positions.get(number) ?? saved ?? { source, id, ...unread },
      ),
      threads: saved.flatMap(([, thread]) => thread ?? []),
    };
  }
}
