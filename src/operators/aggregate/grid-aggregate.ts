import type { Batch } from "../../data/batch.js";
import type { AggregateNode } from "../../plan/nodes.js";
import type { TimeRule } from "../../plan/time-rule.js";
import { type Entries, EntryLog } from "../../state/entry-log.js";
import { Timers } from "../../state/timers.js";
import { type TimeWindow, type WindowGrid, windowIn } from "../../time/window-grid.js";
import type { HeldState, KeyedLogic, KeyedScope } from "../keyed/scope.js";
import { Results } from "../results.js";
import { type Accumulated, Accumulators } from "./accumulators.js";

interface OpenWindow {
  readonly number: number;
  readonly span: TimeWindow;
  readonly byKey: Map<number, Accumulated>;
  fired: boolean;
}

/** Aggregates within tumbling, sliding and calendar windows, keeping one accumulator for each key and window. */
export class GridAggregate implements KeyedLogic, Entries {
  readonly output = new Results();
  readonly state: EntryLog;
  readonly holdBackMs: number;
  size = 0;
  private readonly accumulators: Accumulators;
  private readonly windows = new Map<number, OpenWindow>();
  private readonly timers = new Timers<OpenWindow>();
  private readonly grid: WindowGrid;
  private firing: Iterator<void> | undefined;

  constructor(
    node: AggregateNode,
    private readonly rule: TimeRule,
    private readonly scope: KeyedScope,
  ) {
    this.accumulators = new Accumulators(node.aggregate, this.output, scope);
    this.state = new EntryLog(this, scope.keys);
    this.grid = rule.grid!;
    this.holdBackMs = rule.holdBackMs(true);
  }

  accept(batch: Batch, index: number, keyId: number): void {
    const { grid, scope, rule } = this;
    const timeMs = batch.times[index];
    const first = grid.firstAt(timeMs);
    const last = grid.lastAt(timeMs);
    let number = first;
    while (number <= last && rule.windowExpiresAtMs(grid.endOf(number)) <= scope.watermarkMs) number++;
    if (number > last) {
      if (rule.isLate(timeMs, scope.watermarkMs)) scope.reportLate(batch, index, false);
      return;
    }
    if (number > first) scope.reportLate(batch, index, true);
    while (number <= last && this.addTo(this.windowNumbered(number), keyId, batch, index)) number++;
  }

  fire(): void {
    while (!this.output.full) {
      if (!this.firing) {
        const window = this.timers.pop(this.scope.watermarkMs);
        if (!window) break;
        this.firing = this.fireOrExpire(window);
      }
      if (!this.firing.next().done) return;
      this.firing = undefined;
    }
    this.scope.dueMs = this.timers.notBeforeMs;
  }

  waitingForMs(): number {
    return this.timers.earliestMs(({ fired }) => !fired);
  }

  markKeys(live: Uint8Array): number {
    for (const { byKey } of this.windows.values()) for (const keyId of byKey.keys()) live[keyId] = 1;
    return this.size;
  }

  held(): Omit<HeldState, "keys"> {
    return { records: this.size, timers: this.timers.size };
  }

  *all(): Generator<[number, number]> {
    for (const { number, byKey } of this.windows.values()) for (const keyId of byKey.keys()) yield [number, keyId];
  }

  get(window: number, keyId: number): Accumulated | undefined {
    return this.windows.get(window)?.byKey.get(keyId);
  }

  /** The log says nothing when a window expires, since the watermark shows it. */
  restore(window: number, keyId: number, entry: unknown): void {
    if (this.rule.windowExpiresAtMs(this.grid.endOf(window)) <= this.scope.watermarkMs) return;
    this.windowNumbered(window).byKey.set(keyId, entry as Accumulated);
    this.size++;
  }

  private windowNumbered(number: number): OpenWindow {
    let window = this.windows.get(number);
    if (!window) {
      const span = windowIn(this.grid, number);
      window = { number, span, byKey: new Map(), fired: this.rule.windowFiresAtMs(span.end) <= this.scope.watermarkMs };
      this.windows.set(number, window);
      this.schedule(window);
    }
    return window;
  }

  private schedule(window: OpenWindow): void {
    const { end } = window.span;
    this.timers.add(window.fired ? this.rule.windowExpiresAtMs(end) : this.rule.windowFiresAtMs(end), window);
    this.scope.dueMs = this.timers.notBeforeMs;
  }

  private addTo(window: OpenWindow, keyId: number, batch: Batch, index: number): boolean {
    const before = window.byKey.get(keyId);
    const after = this.accumulators.add(before ? [before] : [], batch, index);
    if (!after) return false;
    window.byKey.set(keyId, after);
    this.state.touch(window.number, keyId);
    if (!before) this.size++;
    if (window.fired) this.accumulators.emit(after, batch.keys[index], window.span);
    return true;
  }

  private *fireOrExpire(window: OpenWindow): Generator<void> {
    if (window.fired) {
      this.size -= window.byKey.size;
      this.windows.delete(window.number);
      return;
    }
    for (const [keyId, accumulated] of window.byKey) {
      this.accumulators.emit(accumulated, this.scope.keys.keyOf(keyId), window.span);
      if (this.output.full) yield;
    }
    window.fired = true;
    this.schedule(window);
  }
}
