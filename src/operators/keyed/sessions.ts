import { BATCH_SIZE } from "../../data/batch.js";
import { keepLoads } from "../../data/prefetch.js";
import type { TimeRule } from "../../plan/time-rule.js";
import type { TimeWindow } from "../../time/window-grid.js";
import { firstIndexWhere } from "../../util/growable.js";
import { Timers } from "../../state/timers.js";

export interface Session<Contents> {
  readonly keyId: number;
  start: number;
  end: number;
  contents: Contents;
  /** True once the session has given its results as it now stands. */
  fired: boolean;
  /** True once it has been merged into another. Its timer is then ignored. */
  absorbed: boolean;
}

/** What has become due for a session. It may fire and expire at once. */
export interface DueSession<Contents> {
  readonly session: Session<Contents>;
  readonly fires: boolean;
  readonly expires: boolean;
}

const NO_SESSIONS: readonly never[] = [];

/** The open sessions of each key, in time order, and when each fires and expires. */
export class Sessions<Contents> {
  readonly timers = new Timers<Session<Contents>>((due) => this.prefetchDue(due));
  size = 0;
  private readonly byKey: (Session<Contents>[] | undefined)[] = [undefined];
  private readonly dueKeyIds = new Int32Array(BATCH_SIZE);
  private readonly gapMs: number;

  constructor(
    private readonly rule: TimeRule,
    /** Brings the caller's own state for keys that are about to be due into the cache. */
    private readonly prefetchKeys?: (keyIds: Int32Array, length: number) => void,
  ) {
    this.gapMs = rule.gapMs!;
  }

  /** Brings the keys' first sessions into the cache. */
  prefetch(keyIds: Int32Array, length: number): void {
    const { byKey } = this;
    let sum = 0;
    for (let at = 0; at < length; at++) if (keyIds[at] < byKey.length) sum += byKey[keyIds[at]]?.[0].end ?? 0;
    keepLoads(sum);
  }

  /** The sessions that a record at this time would join. Those that merely touch it count. They hold until `merge`. */
  touching(keyId: number, timeMs: number): readonly Session<Contents>[] {
    const sessions = this.byKey[keyId];
    if (!sessions) return NO_SESSIONS;
    // Nearly always, a key has one session.
    if (sessions.length === 1)
      return sessions[0].end >= timeMs && sessions[0].start <= timeMs + this.gapMs ? sessions : NO_SESSIONS;
    const from = firstIndexWhere(sessions, (session) => session.end >= timeMs);
    let to = from;
    while (to < sessions.length && sessions[to].start <= timeMs + this.gapMs) to++;
    return sessions.slice(from, to);
  }

  /** Lateness is judged after merging, so an old record can extend a live session backwards. */
  isLate(touching: readonly Session<Contents>[], timeMs: number, watermarkMs: number): boolean {
    return touching.length === 0 && this.rule.isLate(timeMs, watermarkMs);
  }

  /** Merges a record with the sessions that it touches. If the result is `fired`, the caller must fire it now. */
  merge(
    keyId: number,
    timeMs: number,
    touching: readonly Session<Contents>[],
    contents: Contents,
    watermarkMs: number,
  ): Session<Contents> {
    while (this.byKey.length <= keyId) this.byKey.push(undefined);
    const sessions = this.byKey[keyId];
    const last = touching.length > 0 ? touching[touching.length - 1] : undefined;
    const start = Math.min(timeMs, touching.length > 0 ? touching[0].start : Infinity);
    const end = Math.max(timeMs + this.gapMs, last ? last.end : -Infinity);
    const fired = this.rule.windowFiresAtMs(end) <= watermarkMs;
    // An unfired session keeps its timer, which is set again if it proves early. A fired one's may be too late.
    const kept = last && (fired || !last.fired) ? last : undefined;
    const session = kept ?? { keyId, start, end, contents, fired, absorbed: false };
    if (!sessions) {
      this.byKey[keyId] = [session];
      this.size++;
    } else if (!kept || touching.length > 1) {
      const { length } = touching;
      const at = firstIndexWhere(sessions, (other) => other.end >= timeMs);
      for (const other of sessions.splice(at, length, session)) other.absorbed = other !== session;
      this.size += 1 - length;
    }
    session.start = start;
    session.end = end;
    session.contents = contents;
    session.fired = fired;
    if (!kept) this.timers.add(this.dueMs(session), session);
    return session;
  }

  nextDue(watermarkMs: number): DueSession<Contents> | undefined {
    const { timers } = this;
    for (let session = timers.pop(watermarkMs); session; session = timers.pop(watermarkMs)) {
      if (session.absorbed) continue;
      if (this.dueMs(session) > timers.poppedMs) {
        timers.add(this.dueMs(session), session);
        continue;
      }
      const fires = !session.fired;
      session.fired = true;
      const expires = this.dueMs(session) <= timers.poppedMs;
      if (expires) this.remove(session);
      else timers.add(this.dueMs(session), session);
      return { session, fires, expires };
    }
    return undefined;
  }

  /** The watermark at which the first session fires. */
  firstResultMs(): number {
    let firstMs = Infinity;
    for (const sessions of this.byKey) {
      const session = sessions?.find(({ fired }) => !fired);
      if (session) firstMs = Math.min(firstMs, this.dueMs(session));
    }
    return firstMs;
  }

  of(keyId: number): readonly Session<Contents>[] | undefined {
    return this.byKey[keyId];
  }

  keyIds(): number[] {
    return this.byKey.flatMap((sessions, keyId) => (sessions ? [keyId] : []));
  }

  /** Takes all the sessions of a key that has none. */
  restore(keyId: number, saved: readonly Pick<Session<Contents>, "start" | "end" | "contents" | "fired">[]): void {
    while (this.byKey.length <= keyId) this.byKey.push(undefined);
    this.byKey[keyId] = saved.map(({ start, end, contents, fired }) => ({
      keyId,
      start,
      end,
      contents,
      fired,
      absorbed: false,
    }));
    for (const session of this.byKey[keyId]) this.timers.add(this.dueMs(session), session);
    this.size += saved.length;
  }

  markKeys(live: Uint8Array): number {
    this.byKey.forEach((sessions, keyId) => sessions && (live[keyId] = 1));
    return this.byKey.length;
  }

  private prefetchDue(due: readonly Session<Contents>[]): void {
    const { dueKeyIds } = this;
    for (let at = 0; at < due.length; at++) dueKeyIds[at] = due[at].keyId;
    this.prefetch(dueKeyIds, due.length);
    this.prefetchKeys?.(dueKeyIds, due.length);
  }

  private dueMs(session: Session<Contents>): number {
    return session.fired ? this.rule.windowExpiresAtMs(session.end) : this.rule.windowFiresAtMs(session.end);
  }

  /** A key's sessions expire in order, so this is its first. */
  private remove({ keyId }: Session<Contents>): void {
    const sessions = this.byKey[keyId]!;
    if (sessions.length === 1) this.byKey[keyId] = undefined;
    else sessions.shift();
    this.size--;
  }
}

export function spanOfSession({ start, end }: TimeWindow): TimeWindow {
  return { start, end };
}
