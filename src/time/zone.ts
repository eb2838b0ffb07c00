import { quoted, UsageError } from "../util/errors.js";
import { DAY_MS } from "./duration.js";

const LATEST_MS = 8.64e15;
const MOST_CACHED_DAYS = 50_000;
const FIXED_OFFSET = /^(?:UTC|GMT|Z)?(?:([+-])(\d\d?)(?::?([0-5]\d)(?::([0-5]\d))?)?)?$/i;

/** Reads "+08:00", "-0500", "GMT+8" or "UTC". NaN for anything else. */
export function fixedOffsetMs(text: string): number {
  const match = FIXED_OFFSET.exec(text);
  if (!match || text === "") return NaN;
  const [, sign, hours = 0, minutes = 0, seconds = 0] = match;
  const ms = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  return Number(hours) > 18 ? NaN : sign === "-" ? -ms : ms;
}

/** A time zone. A local time is given as the epoch milliseconds that the same reading would have in UTC. */
export class Zone {
  // Intl takes microseconds for each look-up, and nearly every day has one offset throughout.
  private readonly offsetsByDay = new Map<number, number>();

  private lastDay = NaN;
  private lastSteadyMs = NaN;

  constructor(
    readonly name: string,
    private readonly lookUp: (instantMs: number) => number,
  ) {}

  offsetAt(instantMs: number): number {
    const day = Math.floor(instantMs / DAY_MS);
    const offsetMs = this.offsetOnDay(day);
    return offsetMs === this.offsetOnDay(day + 1) ? offsetMs : this.lookUp(instantMs);
  }

  /** The offset at a local time, if the clocks do not change within a day or so of it. Otherwise NaN. */
  steadyOffsetAround(localMs: number): number {
    const day = Math.floor(localMs / DAY_MS);
    if (day !== this.lastDay) {
      const offsetMs = this.offsetOnDay(day - 1);
      const isSteady = [0, 1, 2].every((days) => this.offsetOnDay(day + days) === offsetMs);
      this.lastSteadyMs = isSteady ? offsetMs : NaN;
      this.lastDay = day;
    }
    return this.lastSteadyMs;
  }

  /** When the clocks show a local time: never if they skip it, and twice if they repeat it. */
  instantsOf(localMs: number): number[] {
    const before = this.offsetAt(localMs - DAY_MS);
    const after = this.offsetAt(localMs + DAY_MS);
    if (before === after) return [localMs - before];
    return [localMs - before, localMs - after].filter((instant) => instant + this.offsetAt(instant) === localMs);
  }

  /** The first instant at which the clocks have reached a local time. */
  firstInstantFrom(localMs: number): number {
    return this.instantsOf(localMs)[0] ?? localMs - this.offsetAt(localMs - DAY_MS);
  }

  private offsetOnDay(day: number): number {
    let offsetMs = this.offsetsByDay.get(day);
    if (offsetMs === undefined) {
      if (this.offsetsByDay.size === MOST_CACHED_DAYS) this.offsetsByDay.clear();
      this.offsetsByDay.set(day, (offsetMs = this.lookUp(day * DAY_MS)));
    }
    return offsetMs;
  }
}

function offsetLookUp(name: string): (instantMs: number) => number {
  const fixedMs = fixedOffsetMs(name);
  if (!Number.isNaN(fixedMs)) return () => fixedMs;
  // Intl would take CST for Chicago, and BST for Dhaka.
  if (/^(?![cew]et)[a-z]{2}t$/i.test(name)) {
    throw new UsageError(
      `${quoted(name)} stands for several zones. Give an IANA name such as Asia/Shanghai, or +08:00.`,
    );
  }
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat("en-US", { timeZone: name, timeZoneName: "longOffset" });
  } catch {
    throw new UsageError(`${quoted(name)} is not a time zone. Give an IANA name such as Asia/Shanghai, or +08:00.`);
  }
  return (instantMs) => {
    const parts = format.formatToParts(Math.max(-LATEST_MS, Math.min(instantMs, LATEST_MS)));
    return fixedOffsetMs(parts.find((part) => part.type === "timeZoneName")!.value);
  };
}

const zones = new Map<string, Zone>();

export function zoneNamed(name: string): Zone {
  let zone = zones.get(name);
  if (!zone) zones.set(name, (zone = new Zone(name, offsetLookUp(name))));
  return zone;
}
