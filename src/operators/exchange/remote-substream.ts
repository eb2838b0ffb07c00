import { Substream, type Partition } from "../../data/substream.js";

interface SubstreamNote {
  /** The input that holds the substream back, and how far its timestamps must run ahead of the substream's watermark. */
  readonly label: string | undefined;
  readonly lagMs: number;
  readonly quietForMs: number;
  readonly quietLagMs: number;
  /** By thread, the records that were sent to it before this note, which may overtake them. */
  readonly sent: readonly number[];
}

/** What another thread needs to know of a substream, beside its watermark. */
export function noteOf(substream: Substream, quietMs: number, sent: readonly number[]): SubstreamNote {
  const nextMs = Math.max(substream.watermarkMs + 1, 0);
  const [blocker] = substream.blockers(nextMs);
  return {
    label: blocker?.substream.partitions()[0]?.label,
    lagMs: blocker ? blocker.timestampMs - nextMs : 0,
    quietForMs: quietMs - substream.quietSinceMs(0),
    quietLagMs: substream.quietLagMs(),
    sent,
  };
}

type RemotePartition = { -readonly [Name in keyof Partition]: Partition[Name] };

/** The substream from another thread. To reports and to the rules of idleness, all behind it is one partition. */
export class RemoteSubstream extends Substream {
  /** The records that have come. */
  received = 0;
  /** Set where other substreams may show, before its own next note does, that records are on their way. */
  hasBusyPeer: (() => boolean) | undefined;
  private quiet = { lagMs: Infinity, afterRecords: 0 };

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

  /** To judge by its own notes alone. */
  get isBusy(): boolean {
    return !this.closed && (this.received !== this.quiet.afterRecords || this.quiet.lagMs === Infinity);
  }

  override quietLagMs(): number {
    if (this.closed) return -Infinity;
    return this.isBusy || this.hasBusyPeer?.() ? Infinity : this.quiet.lagMs;
  }

  hear({ label, lagMs, quietForMs, quietLagMs, sent }: SubstreamNote, thread: number, quietMs: number): void {
    this.quiet = { lagMs: quietLagMs, afterRecords: sent[thread] };
    const partition: RemotePartition = this.partition!;
    partition.label = label ?? partition.label;
    partition.caughtUpSinceMs = quietMs - quietForMs;
    this.lagMs = lagMs;
  }
}
