import type { Clock } from "../../util/clock.js";
import type { Substream } from "../../data/substream.js";
import type { Transport } from "../../transport/transport.js";

/** A thread that has not reported for this long is busy or blocked, and so not quiet. */
const FRESH_MS = 500;

/** Since when the substreams have been silent and their sources caught up. Infinity if any source is not. */
export function quietSinceMs(substreams: readonly Substream[], lastRecordAtMs: number): number {
  const partitions = substreams.flatMap((substream) => substream.partitions());
  if (partitions.length === 0) return Infinity;
  return partitions.reduce((sinceMs, partition) => Math.max(sinceMs, partition.caughtUpSinceMs), lastRecordAtMs);
}

interface Quiet {
  readonly forMs: number;
  /** The newest timestamp, and the time since it came. */
  readonly eventMs: number;
}

/**
 * Lets event time run on while every input of the job is quiet. It runs at the clock's pace from the newest timestamp,
 * and does not jump to the clock, so a pause in a replay of old records does not make the rest of them late.
 */
export class ClockFollower {
  private readonly substreams: Substream[] = [];
  private readonly otherThreads = new Map<number, Quiet & { heardAtMs: number }>();
  private lastRecordAtMs = 0;
  private eventLeadMs = -Infinity;

  constructor(
    private readonly afterMs: number,
    private readonly clock: Clock,
    private readonly quietMs: () => number,
    private readonly transport: Transport | undefined,
  ) {
    transport?.listen("quiet", (quiet: Quiet, from) =>
      this.otherThreads.set(from, { ...quiet, heardAtMs: clock.elapsedMs() }),
    );
  }

  watch(substream: Substream): void {
    this.substreams.push(substream);
  }

  sawRecords(newestMs: number): void {
    this.lastRecordAtMs = this.quietMs();
    this.eventLeadMs = Math.max(this.eventLeadMs, newestMs - this.lastRecordAtMs);
  }

  tellOtherThreads(): void {
    if (this.afterMs < Infinity) this.transport?.tell("quiet", this.quiet());
  }

  /** The event time that quiet inputs are taken to have reached, or -Infinity while one is not quiet. */
  eventTimeMs(): number {
    if (this.afterMs === Infinity) return -Infinity;
    const others = [...this.otherThreads.values()].filter(
      ({ heardAtMs }) => this.clock.elapsedMs() - heardAtMs < FRESH_MS,
    );
    const all = [this.quiet(), ...others];
    if (all.length < (this.transport?.threads ?? 1) || all.some(({ forMs }) => forMs < this.afterMs)) return -Infinity;
    return Math.min(Math.floor(Math.max(...all.map(({ eventMs }) => eventMs))), this.clock.nowMs());
  }

  private quiet(): Quiet {
    const nowMs = this.quietMs();
    const hasInput = this.substreams.some((substream) => substream.partitions().length > 0);
    const sinceMs = hasInput ? quietSinceMs(this.substreams, this.lastRecordAtMs) : this.lastRecordAtMs;
    return { forMs: nowMs - sinceMs, eventMs: nowMs + this.eventLeadMs };
  }
}
