import type { Reach } from "../../plan/time-rule.js";
import type { TimeWindow } from "../../time/window-grid.js";
import { firstIndexWhere } from "../../util/growable.js";
import type { RecordRef, Traced } from "./findings.js";

export function refTo({ id, timestamp, position }: Traced): RecordRef {
  return { id, timestamp, position };
}

export function inTimeOrder(a: Traced, b: Traced): number {
  return a.timestamp - b.timestamp || a.id - b.id;
}

export function distanceTo([fromMs, toMs]: Reach, { timestamp }: Traced): number {
  return Math.max(fromMs - timestamp, timestamp - toMs, 0);
}

/** Some records of one join, most often those of one key, by side and time. */
export class KeyHistory {
  private readonly all: readonly Traced[];
  private readonly sides: readonly Traced[][];
  private sessions: Map<Traced, TimeWindow> | undefined;

  constructor(records: readonly Traced[]) {
    this.all = records.toSorted(inTimeOrder);
    this.sides = [0, 1].map((side) => this.all.filter((traced) => traced.side === side));
  }

  *within(side: number, [fromMs, toMs]: Reach): Generator<Traced> {
    const records = this.sides[side];
    let at = firstIndexWhere(records, ({ timestamp }) => timestamp >= fromMs);
    for (; at < records.length && records[at].timestamp <= toMs; at++) yield records[at];
  }

  /** The first within reach, or else the closest. */
  nearest(side: number, reach: Reach): Traced | undefined {
    const records = this.sides[side];
    const at = firstIndexWhere(records, ({ timestamp }) => timestamp >= reach[0]);
    const [before, after] = [records[at - 1] as Traced | undefined, records.at(at)];
    return before && after && distanceTo(reach, before) < distanceTo(reach, after) ? before : (after ?? before);
  }

  /** The session of a record: as it fired, or as the key's held records make it now. */
  sessionOf(traced: Traced, gapMs: number): TimeWindow | undefined {
    if (traced.fate !== "held") return traced.window;
    if (!this.sessions) {
      this.sessions = new Map();
      let session = { start: -Infinity, end: -Infinity };
      for (const held of this.all.filter(({ fate }) => fate === "held")) {
        if (held.timestamp > session.end) session = { start: held.timestamp, end: 0 };
        session.end = held.timestamp + gapMs;
        this.sessions.set(held, session);
      }
    }
    return this.sessions.get(traced);
  }
}
