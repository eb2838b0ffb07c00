import type { Batch } from "../../data/batch.js";
import type { AggregateNode } from "../../plan/nodes.js";
import type { TimeWindow } from "../../time/window-grid.js";
import type { KeyedScope } from "../keyed/scope.js";
import type { Results } from "../results.js";

/** One key's accumulator in one window, and the origin of the last record in it. */
export interface Accumulated {
  accumulator: unknown;
  origin: number;
}

/** The user's aggregate function, with its failures accounted for. */
export class Accumulators {
  constructor(
    private readonly aggregate: AggregateNode["aggregate"],
    private readonly results: Results,
    private readonly scope: KeyedScope,
  ) {}

  /** Merges the parts, or starts afresh if there are none, and adds a record. Undefined if it was set aside. */
  add(parts: readonly Accumulated[], batch: Batch, index: number): Accumulated | undefined {
    const { aggregate } = this;
    const origin = batch.origins[index];
    try {
      // The record goes in first, so that if it is bad, no part has been merged into another yet.
      const before = parts.length > 0 ? parts[0].accumulator : aggregate.createAccumulator();
      let accumulator = aggregate.add(batch.values[index], before);
      for (let part = 1; part < parts.length; part++)
        accumulator = aggregate.merge!(accumulator, parts[part].accumulator);
      return { accumulator, origin };
    } catch (error) {
      this.scope.context.fail(error, batch.values[index], origin);
      return undefined;
    }
  }

  emit({ accumulator, origin }: Accumulated, key: unknown, window: TimeWindow): void {
    const { results } = this;
    results.timeMs = window.end - 1;
    results.watermarkMs = this.scope.outputWatermarkMs;
    results.origin = origin;
    try {
      results.push(this.aggregate.getResult(accumulator, { key, timestamp: window.end - 1, window }));
    } catch (error) {
      this.scope.context.failOnResult(error, accumulator, [origin]);
    }
  }
}
