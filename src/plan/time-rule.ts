import { LEFT } from "../data/batch.js";
import { LAST_NANO, type TimeRange } from "../time/exact-time.js";
import { calendarGrid, slidingGrid, type WindowGrid } from "../time/window-grid.js";
import { type AggregateNode, type JoinNode, type TimeRuleSpec, windowOf } from "./nodes.js";

/** A span of time. Both ends count. */
export type Reach = readonly [fromMs: number, toMs: number];

/** What a step asks of a record's time. */
export class TimeRule {
  /** Set for tumbling, sliding and calendar windows. */
  readonly grid: WindowGrid | undefined;
  /** Set for sessions. */
  readonly gapMs: number | undefined;
  readonly latenessMs: number;
  /** For sliding windows: whether a time may lie in several of them, and whether it may lie in none. */
  readonly windowsOverlap: boolean;
  readonly windowsHaveGaps: boolean;
  /** How far a right record can lie from a left one that it matches. */
  readonly bounds: Reach;
  private readonly range = { fromMs: NaN, fromNanos: 0, toMs: NaN, toNanos: 0 };

  constructor(readonly node: JoinNode | AggregateNode) {
    const { rule } = node;
    const sliding = rule.kind === "window" && rule.window.kind === "sliding" ? rule.window : undefined;
    this.windowsOverlap = sliding !== undefined && sliding.sizeMs > sliding.slideMs;
    this.windowsHaveGaps = sliding !== undefined && sliding.sizeMs < sliding.slideMs;
    this.latenessMs = rule.kind === "window" ? rule.allowedLatenessMs : 0;
    if (rule.kind === "interval") this.bounds = [rule.lowerMs, rule.upperMs];
    else if (rule.kind === "asof") this.bounds = [-rule.withinMs, 0];
    else if (rule.window.kind === "session") {
      this.gapMs = rule.window.gapMs;
      this.bounds = [-this.gapMs, this.gapMs];
    } else {
      const { window } = rule;
      this.grid =
        window.kind === "calendar"
          ? calendarGrid(window.unit, window.zone)
          : slidingGrid(window.sizeMs, window.slideMs, window.offsetMs);
      const sizeMs = this.grid.endOf(0) - this.grid.startOf(0);
      this.bounds = [1 - sizeMs, sizeMs - 1];
    }
  }

  get kind(): TimeRuleSpec["kind"] {
    return this.node.rule.kind;
  }

  get usesClock(): boolean {
    return windowOf(this.node)?.time === "processing";
  }

  /** Where a record's partners lie; for windows, the span of all that it is in. The answer holds until the next call. */
  partnersOf(side: number, timeMs: number, nanos: number): TimeRange {
    const { range } = this;
    [range.fromMs, range.toMs] = this.reachOf(side, timeMs);
    range.fromNanos = this.kind === "window" ? 0 : nanos;
    range.toNanos = this.kind === "window" ? LAST_NANO : nanos;
    return range;
  }

  /** Where a record's partners lie. A session may reach further, through other records. */
  reachOf(side: number, timeMs: number): Reach {
    const { grid, bounds } = this;
    if (grid) return [grid.startOf(grid.firstAt(timeMs)), grid.endOf(grid.lastAt(timeMs)) - 1];
    return side === LEFT ? [timeMs + bounds[0], timeMs + bounds[1]] : [timeMs - bounds[1], timeMs - bounds[0]];
  }

  /** The highest watermark at which a record is on time, for all its windows or for any. */
  deadlineMs(timeMs: number, windows: "all" | "any"): number {
    const { grid, gapMs, latenessMs } = this;
    if (gapMs !== undefined) return timeMs + gapMs - 2 + latenessMs;
    if (!grid) return timeMs;
    const [first, last] = [grid.firstAt(timeMs), grid.lastAt(timeMs)];
    if (first > last) return timeMs - 1 + latenessMs;
    return grid.endOf(windows === "all" ? first : last) - 2 + latenessMs;
  }
}
