import { hintsOf } from "../explain/hints.js";
import type { JobWatch } from "../explain/job-watch.js";
import { failureEntry, type LogEntry, logEntry } from "./log.js";
import { metricsOf } from "./metrics.js";

const PROGRESS_EVERY_MS = 30_000;

/** Writes a job's life as log entries. */
export class JobLog {
  private checkpoints = 0;
  private nextProgressMs = PROGRESS_EVERY_MS;

  constructor(
    private readonly watch: JobWatch,
    private readonly write: (entry: LogEntry) => void,
  ) {
    const fields = { mode: watch.plan.mode, parallelism: watch.job.settings.parallelism ?? 1 };
    write(logEntry("info", "started", "The job has started.", fields));
  }

  /** Call a few times a second. */
  async tick(): Promise<void> {
    const { watch } = this;
    this.noteCheckpoint();
    if (watch.uptimeMs < this.nextProgressMs) return;
    this.nextProgressMs = watch.uptimeMs + PROGRESS_EVERY_MS;
    await watch.refresh();
    if (watch.outcome) return;
    const { ledger, keyedSteps, heldBytes, problems } = metricsOf(watch);
    const level = problems.length > 0 ? "warn" : "info";
    this.write(logEntry(level, "progress", problems[0] ?? "The job is running.", { ledger, keyedSteps, heldBytes }));
  }

  end(error: unknown): void {
    const { outcome, uptimeMs, job } = this.watch;
    const fields = { uptimeMs, ledger: job.ledger() };
    this.noteCheckpoint();
    if (outcome === "failed") return this.write(failureEntry(error, fields));
    for (const { text, ...hint } of hintsOf(this.watch)) this.write(logEntry("warn", "hint", text, hint));
    this.write(logEntry("info", outcome!, `The job has ${outcome}.`, fields));
  }

  private noteCheckpoint(): void {
    const { checkpoint } = this.watch.job;
    if (!checkpoint || checkpoint.count === this.checkpoints) return;
    this.checkpoints = checkpoint.count;
    const fields = { count: checkpoint.count, tookMs: Math.round(checkpoint.tookMs) };
    this.write(logEntry("info", "checkpoint", "A checkpoint is stored.", fields));
  }
}
