import type { Batch } from "../../data/batch.js";
import type { AggregateNode } from "../../plan/nodes.js";
import type { TimeRule } from "../../plan/time-rule.js";
import { type Entries, EntryLog } from "../../state/entry-log.js";
import type { TimeWindow } from "../../time/window-grid.js";
import { NONE } from "../../util/growable.js";
import type { HeldState, KeyedLogic, KeyedScope } from "../keyed/scope.js";
import { type SessionOwner, Sessions } from "../keyed/sessions.js";
import { Results } from "../results.js";
import { type Accumulated, Accumulators } from "./accumulators.js";

interface SavedSession extends TimeWindow {
  readonly contents: Accumulated;
  readonly fired: boolean;
}

/** Aggregates within session windows. Each session has one accumulator. */
export class SessionAggregate implements KeyedLogic, Entries, SessionOwner {
  readonly output = new Results();
  readonly state: EntryLog;
  readonly holdBackMs: number;
  private readonly accumulators: Accumulators;
  private readonly sessions: Sessions;
  /** By session. */
  private readonly contents: (Accumulated | undefined)[] = [undefined];

  constructor(
    node: AggregateNode,
    private readonly rule: TimeRule,
    private readonly scope: KeyedScope,
  ) {
    this.accumulators = new Accumulators(node.aggregate, this.output, scope);
    this.sessions = new Sessions(rule, scope, this);
    this.state = new EntryLog(this, scope.keys);
    this.holdBackMs = rule.holdBackMs(true);
  }

  get size(): number {
    return this.sessions.size;
  }

  accept(batch: Batch, index: number, keyId: number): void {
    const { scope, sessions, contents } = this;
    const timeMs = batch.times[index];
    // Lateness is judged after merging, so an old record can extend a live session backwards.
    if (!sessions.findTouching(keyId, timeMs) && this.rule.isLate(timeMs, scope.watermarkMs)) {
      return scope.reportLate(batch, index, false);
    }
    const { earlier, later } = sessions;
    const parts: Accumulated[] = [];
    if (earlier !== NONE) parts.push(contents[earlier]!);
    if (later !== NONE) parts.push(contents[later]!);
    const accumulated = this.accumulators.add(parts, batch, index);
    if (!accumulated) return;
    const session = sessions.merge();
    contents[earlier] = contents[later] = undefined;
    contents[session] = accumulated;
    this.onDue(session, sessions.hasFired(session), false);
    scope.dueMs = sessions.timers.notBeforeMs;
  }

  fire(): void {
    this.sessions.fire(this.output);
  }

  onDue(session: number, fires: boolean, expires: boolean): void {
    const { sessions, contents } = this;
    const keyId = sessions.keyIdOf(session);
    this.state.touch(0, keyId);
    if (fires) this.accumulators.emit(contents[session]!, this.scope.keys.keyOf(keyId), sessions.windowOf(session));
    if (expires) contents[session] = undefined;
  }

  waitingForMs(): number {
    return this.sessions.firstResultMs();
  }

  markKeys(live: Uint8Array): number {
    return this.sessions.markKeys(live);
  }

  held(): Omit<HeldState, "keys"> {
    return { records: this.sessions.size, timers: this.sessions.timers.size };
  }

  *all(): Generator<[number, number]> {
    for (let keyId = 1; keyId < this.scope.keys.capacity; keyId++) if (this.sessions.hasKey(keyId)) yield [0, keyId];
  }

  get(_group: number, keyId: number): SavedSession[] | undefined {
    const { sessions, contents } = this;
    if (!sessions.hasKey(keyId)) return undefined;
    return sessions.of(keyId).map((session) => {
      const { start, end } = sessions.windowOf(session);
      return { start, end, contents: contents[session]!, fired: sessions.hasFired(session) };
    });
  }

  restore(_group: number, keyId: number, entry: unknown): void {
    for (const { start, end, contents, fired } of entry as SavedSession[]) {
      this.contents[this.sessions.open(keyId, start, end, fired)] = contents;
    }
  }
}
