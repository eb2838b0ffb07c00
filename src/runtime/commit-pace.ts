/** A job that keeps up commits once it has had nothing to do for this many times as long as a checkpoint pauses it. */
const SPARE_TIME_PER_PAUSE = 4;
/** A job with a backlog has no spare time. It works for at least a second, and for this many times as long as a pause. */
const WORK_PER_PAUSE = 10;
const LEAST_WORK_MS = 1000;

/** Keeps the commits that results ask for from taking much of a job's time. */
export class CommitPace {
  /** The last two. The shorter counts, so that a rare compaction of the state does not also delay the next commit. */
  private pausesMs = [0, 0];

  constructor(private resumedAtMs: number) {}

  notePause(startMs: number, endMs: number): void {
    this.pausesMs = [this.pausesMs[1], endMs - startMs];
    this.resumedAtMs = endMs;
  }

  /** The least time until the next commit may start. `spareMs` is what the busiest thread has had since the last pause. */
  delayMs(nowMs: number, spareMs: number): number {
    const pauseMs = Math.min(...this.pausesMs);
    const workMs = Math.max(LEAST_WORK_MS, WORK_PER_PAUSE * pauseMs);
    return Math.max(0, Math.min(SPARE_TIME_PER_PAUSE * pauseMs - spareMs, this.resumedAtMs + workMs - nowMs));
  }
}
