import type { Clock } from "../util/clock.js";

interface Timer {
  readonly atMs: number;
  readonly wake: () => void;
}

/** A clock that moves only when it is told to. It sets no real timer, so it keeps no process alive. */
export class ManualClock implements Clock {
  private readonly timers = new Set<Timer>();
  private currentMs: number;

  constructor(private readonly startMs: number) {
    this.currentMs = startMs;
  }

  nowMs(): number {
    return this.currentMs;
  }

  elapsedMs(): number {
    return this.currentMs - this.startMs;
  }

  after(delayMs: number, wake: () => void): () => void {
    const timer = { atMs: this.currentMs + delayMs, wake };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  /** When the next timer is due, leaving out those that would call `ignored`. */
  nextTimerMs(ignored: () => void): number {
    return [...this.timers].reduce((ms, { atMs, wake }) => (wake === ignored ? ms : Math.min(ms, atMs)), Infinity);
  }

  moveTo(timeMs: number): void {
    this.currentMs = timeMs;
    for (const timer of this.timers) if (timer.atMs <= timeMs && this.timers.delete(timer)) timer.wake();
  }
}
