import type { Batch } from "../../data/batch.js";
import type { AggregateNode } from "../../plan/nodes.js";
import type { TimeRule } from "../../plan/time-rule.js";
import { type Entries, EntryLog } from "../../state/entry-log.js";
import { type Session, Sessions, spanOfSession } from "../keyed/sessions.js";
import type { HeldState, KeyedLogic, KeyedScope } from "../keyed/scope.js";
import { Results } from "../results.js";
import { type Accumulated, Accumulators } from "./accumulators.js";

/** Aggregates within session windows. Each session has one accumulator. */
export class SessionAggregate implements KeyedLogic, Entries {
  readonly output = new Results();
  readonly state: EntryLog;
  readonly holdBackMs: number;
  private readonly accumulators: Accumulators;
  private readonly sessions: Sessions<Accumulated>;

  constructor(
    node: AggregateNode,
    rule: TimeRule,
    private readonly scope: KeyedScope,
  ) {
    this.accumulators = new Accumulators(node.aggregate, this.output, scope);
    this.sessions = new Sessions(rule);
    this.state = new EntryLog(this, scope.keys);
    this.holdBackMs = rule.holdBackMs(true);
  }

  get size(): number {
    return this.sessions.size;
  }

  accept(batch: Batch, index: number, keyId: number): void {
    const { scope, sessions } = this;
    const timeMs = batch.times[index];
    const touching = sessions.touching(keyId, timeMs);
    if (sessions.isLate(touching, timeMs, scope.watermarkMs)) return scope.reportLate(batch, index, false);
    const parts = touching.map(({ contents }) => contents);
    const accumulated = this.accumulators.add(parts, batch, index);
    if (!accumulated) return;
    const session = sessions.merge(keyId, timeMs, touching, accumulated, scope.watermarkMs);
    this.state.touch(0, keyId);
    if (session.fired) this.emit(session);
    scope.dueMs = sessions.timers.notBeforeMs;
  }

  fire(): void {
    while (!this.output.full) {
      const due = this.sessions.nextDue(this.scope.watermarkMs);
      if (!due) break;
      this.state.touch(0, due.session.keyId);
      if (due.fires) this.emit(due.session);
    }
    this.scope.dueMs = this.sessions.timers.notBeforeMs;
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

  all(): [number, number][] {
    return this.sessions.keyIds().map((keyId) => [0, keyId]);
  }

  get(_group: number, keyId: number): unknown {
    return this.sessions.of(keyId)?.map(({ start, end, contents, fired }) => ({ start, end, contents, fired }));
  }

  restore(_group: number, keyId: number, entry: unknown): void {
    this.sessions.restore(keyId, entry as Session<Accumulated>[]);
  }

  private emit(session: Session<Accumulated>): void {
    this.accumulators.emit(session.contents, this.scope.keys.keyOf(session.keyId), spanOfSession(session));
  }
}
