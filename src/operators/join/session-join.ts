import { type Batch, LEFT, RIGHT } from "../../data/batch.js";
import type { JoinNode } from "../../plan/nodes.js";
import type { TimeRule } from "../../plan/time-rule.js";
import { HeldRecords, keyIdOf, listOf } from "../../state/held-records.js";
import { RecordLog } from "../../state/record-log.js";
import { type Session, Sessions, spanOfSession } from "../keyed/sessions.js";
import { Timeline } from "../../state/timeline.js";
import { IntList, NONE } from "../../util/growable.js";
import type { HeldState, KeyedLogic, KeyedScope } from "../keyed/scope.js";
import { Matches } from "./matches.js";

/** Joins within session windows. A session is only its bounds, and its records are the key's between them. */
export class SessionJoin implements KeyedLogic {
  readonly output: Matches;
  readonly state: RecordLog;
  readonly holdBackMs: number;
  private readonly records: HeldRecords;
  private readonly timeline: Timeline;
  private readonly sessions: Sessions<undefined>;
  private readonly group = new IntList();

  constructor(
    node: JoinNode,
    rule: TimeRule,
    private readonly scope: KeyedScope,
  ) {
    this.records = new HeldRecords(scope.ledgers, node.output.kind === "closure");
    this.output = new Matches(node, this.records, scope);
    this.state = new RecordLog(this.records, scope.keys, scope.context.memory, (slot) => this.restore(slot));
    this.timeline = new Timeline(this.records);
    this.sessions = new Sessions(rule, (keyIds, length) => this.timeline.prefetch(keyIds, length));
    this.holdBackMs = rule.holdBackMs(true);
  }

  begin(batch: Batch, keyIds: Int32Array): void {
    this.records.takeIn(batch, keyIds);
    this.timeline.prefetch(keyIds, batch.values.length);
    this.sessions.prefetch(keyIds, batch.values.length);
  }

  accept(batch: Batch, index: number, keyId: number): void {
    const { scope, records, sessions } = this;
    const timeMs = batch.times[index];
    const touching = sessions.touching(keyId, timeMs);
    if (sessions.isLate(touching, timeMs, scope.watermarkMs)) {
      records.drop(index);
      return scope.reportLate(batch, index, false);
    }
    const slot = records.keep(batch, index);
    this.timeline.insert(slot);
    const session = sessions.merge(keyId, timeMs, touching, undefined, scope.watermarkMs);
    if (session.fired) this.emit(session);
    scope.dueMs = sessions.timers.notBeforeMs;
  }

  fire(): void {
    while (!this.output.full) {
      const due = this.sessions.nextDue(this.scope.watermarkMs);
      if (!due) break;
      if (due.fires) this.emit(due.session);
      if (!due.expires) continue;
      this.release(listOf(due.session.keyId, LEFT), due.session.end);
      this.release(listOf(due.session.keyId, RIGHT), due.session.end);
    }
    this.scope.dueMs = this.sessions.timers.notBeforeMs;
  }

  waitingForMs(): number {
    return this.sessions.firstResultMs();
  }

  markKeys(live: Uint8Array): number {
    return this.records.markKeys(live);
  }

  held(): Omit<HeldState, "keys"> {
    return { records: this.records.size, timers: this.sessions.timers.size };
  }

  /** The records that are held make up the same sessions again, in whatever order they come. */
  private restore(slot: number): void {
    const { records, sessions } = this;
    const [keyId, timeMs] = [keyIdOf(records.lists[slot]), records.times[slot]];
    this.timeline.insert(slot);
    sessions.merge(keyId, timeMs, sessions.touching(keyId, timeMs), undefined, this.scope.watermarkMs);
  }

  private emit(session: Session<undefined>): void {
    const { group } = this;
    group.length = 0;
    const firstRight = this.addToGroup(session, LEFT);
    const end = this.addToGroup(session, RIGHT);
    this.output.addWindow(group.items, 0, firstRight, end, session.keyId, spanOfSession(session));
  }

  /** Returns the group's length. */
  private addToGroup({ keyId, start, end }: Session<undefined>, side: number): number {
    const { timeline, group } = this;
    const { times } = this.records;
    let slot = timeline.firstFrom(listOf(keyId, side), start, 0);
    for (; slot !== NONE && times[slot] < end; slot = timeline.next(slot)) group.push(slot);
    return group.length;
  }

  private release(list: number, endMs: number): void {
    const { timeline, records } = this;
    while (timeline.first(list) !== NONE && records.times[timeline.first(list)] < endMs) {
      records.release(timeline.removeFirst(list));
    }
  }
}
