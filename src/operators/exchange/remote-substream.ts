import { Substream, type Partition } from "../../data/substream.js";
import { quietSinceMs } from "../time/clock-follower.js";

interface SubstreamNote {
  /** The input that holds the substream back, and how far its timestamps must run ahead of the substream's watermark. */
  readonly label: string | undefined;
  readonly lagMs: number;
  readonly quietForMs: number;
}

/** What another thread needs to know of a substream, beside its watermark. */
export function noteOf(substream: Substream, quietMs: number): SubstreamNote {
  const nextMs = Math.max(substream.watermarkMs + 1, 0);
  const [blocker] = substream.blockers(nextMs);
  return {
    label: blocker?.substream.partitions()[0]?.label,
    lagMs: blocker ? blocker.timestampMs - nextMs : 0,
    quietForMs: quietMs - quietSinceMs([substream], 0),
  };
}

type RemotePartition = { -readonly [Name in keyof Partition]: Partition[Name] };

/** The substream from another thread. To reports and to the rules of idleness, all behind it is one partition. */
export class RemoteSubstream extends Substream {
  /** `local` carries the same input on this thread. */
  constructor(private readonly local: Substream) {
    const ledger = { name: "", read: 0, rejected: 0, aheadOfClock: 0 };
    const label = "another thread";
    super([], 0, {
      label,
      ledger,
      emptyIsMissing: false,
      pausable: false,
      watermarkMs: -Infinity,
      caughtUpSinceMs: Infinity,
    });
    this.stamped = true;
  }

  /** A keyed step runs on every thread and waits for the same partitions on each, so this thread's copy knows which. */
  override slowestPartition(): Partition | undefined {
    return this.local.upstream.find((substream) => !substream.closed && !substream.partition)?.slowestPartition();
  }

  hear({ label, lagMs, quietForMs }: SubstreamNote, quietMs: number): void {
    const partition: RemotePartition = this.partition!;
    partition.label = label ?? partition.label;
    partition.caughtUpSinceMs = quietMs - quietForMs;
    this.lagMs = lagMs;
  }
}
