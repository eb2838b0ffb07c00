import { type Batch, batchOf, newColumns, type Message } from "../../data/batch.js";
import type { Clock } from "../../util/clock.js";
import { Substream } from "../../data/substream.js";
import type { Emission, Operator } from "../operator.js";

/** Turns processing time into event time: the clock stamps each record and is the watermark, so none is late. */
export class ProcessingTime implements Operator {
  readonly stateName = "clock";
  readonly takesChunks = true;
  private readonly substream = new Substream([]);
  private readonly columns = newColumns();
  private nowMs = -Infinity;

  constructor(
    private readonly clock: Clock,
    /** The watermark at which the windows that follow next have work. */
    private readonly dueMs: () => number,
  ) {}

  *receive(message: Message): Generator<Emission> {
    yield message.kind === "batch" ? this.stamp(message) : { kind: message.kind, substream: this.substream };
  }

  *onClock(): Generator<Emission> {
    if (!this.substream.closed) yield this.stamp({ values: [] });
  }

  wakeAtMs(): number {
    return this.dueMs() + 1;
  }

  save(): number {
    return this.nowMs;
  }

  restore(saved: readonly unknown[]): void {
    this.nowMs = Math.max(...(saved as number[]));
  }

  private stamp(batch: Partial<Batch> & Pick<Batch, "values">): Batch {
    // The machine's clock may be set back, but a watermark cannot be.
    this.nowMs = Math.max(this.nowMs, this.clock.nowMs());
    const { length } = batch.values;
    const times = this.columns.times.fill(this.nowMs, 0, length);
    const watermarks = this.columns.watermarks.fill(this.nowMs - 1, 0, length);
    return batchOf(
      { substream: this.substream, watermarkMs: this.nowMs - 1, idle: false },
      { ...batch, times, nanos: undefined, watermarks },
    );
  }
}
