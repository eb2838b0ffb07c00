// Ctrl-C or SIGTERM would end the process with files half written. This stops the jobs first, and then lets the signal
// do what it would have done. A program with a handler of its own stays in charge.
import type { Job } from "./job.js";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

const running = new Set<Job>();
let received: NodeJS.Signals | undefined;

function onSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 0) return;
  received = signal;
  for (const job of running) job.stop(new Error("The job was interrupted."));
}

export async function runUntilInterrupted(job: Job): Promise<void> {
  // First in line and gone once called, so other handlers see no trace of it and a second Ctrl-C ends all at once.
  if (running.size === 0) for (const signal of SIGNALS) process.prependOnceListener(signal, onSignal);
  running.add(job);
  try {
    await job.run();
  } finally {
    running.delete(job);
    if (running.size === 0) for (const signal of SIGNALS) process.off(signal, onSignal);
    if (received && running.size === 0) process.kill(process.pid, received);
    // The caller's rejection would race the signal, and print a stack trace if it won.
    if (received) await new Promise(() => {});
  }
}
