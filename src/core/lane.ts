import type { SourceLedger } from "./ledger.js";

/** What operators know of one partition of a source. */
export interface Partition {
  readonly label: string;
  /** What checkpoints call it. */
  readonly lastingName?: string;
  readonly ledger: SourceLedger;
  readonly emptyIsMissing: boolean;
  readonly pausable: boolean;
  /** Set by the timestamp step, so that the runtime can read the lowest watermark first. */
  watermarkMs: number;
  /** On the quiet clock, since when the partition has been caught up. Infinity unless it is silent now. */
  readonly caughtUpSinceMs: number;
}

/**
 * An ordered part of a stream with a watermark of its own. Each partition starts a lane, and a merge makes one
 * of many. Lanes form a graph, which tells who holds time back. Operators take their input's time from batches.
 */
export class Lane {
  watermarkMs = -Infinity;
  idle = false;
  closed = false;
  /** True where the watermark is made from timestamps, and not passed on from upstream. */
  stamped = false;

  constructor(
    readonly upstream: Lane[],
    /** How far the watermark trails the upstream one, or the newest timestamp in a stamped lane. */
    public lagMs = 0,
    /** Set as long as the lane carries the records of one partition alone. */
    readonly partition?: Partition,
  ) {}

  /** The unfinished partitions that feed this lane. */
  partitions(): Partition[] {
    if (this.closed) return [];
    return this.partition ? [this.partition] : this.upstream.flatMap((lane) => lane.partitions());
  }

  /** The partition that must move before this lane's watermark can. */
  slowestPartition(): Partition | undefined {
    if (this.partition) return this.partition;
    let slowest: Lane | undefined;
    for (const lane of this.upstream) {
      if (!lane.closed && !lane.idle && !(slowest && slowest.watermarkMs <= lane.watermarkMs)) slowest = lane;
    }
    return slowest?.slowestPartition();
  }

  /** The lanes whose timestamps keep this one below a watermark, and the timestamp that each must reach. */
  blockers(watermarkMs: number): { lane: Lane; timestampMs: number }[] {
    if (this.closed || this.watermarkMs >= watermarkMs) return [];
    if (this.stamped) return [{ lane: this, timestampMs: watermarkMs + this.lagMs }];
    const active = this.upstream.filter((lane) => !lane.closed && !lane.idle);
    return (active.length > 0 ? active : this.upstream).flatMap((lane) => lane.blockers(watermarkMs + this.lagMs));
  }
}
