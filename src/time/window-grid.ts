import { type CalendarUnit, localStartOf, meanLengthMs } from "./calendar.js";
import { zoneNamed } from "./zone.js";

/** The span `[start, end)` in epoch milliseconds. */
export interface TimeWindow {
  readonly start: number;
  readonly end: number;
}

/** Windows that are the same for every key, numbered in time order. */
export interface WindowGrid {
  startOf(window: number): number;
  endOf(window: number): number;
  /** The first window that ends after the time. */
  firstAt(timeMs: number): number;
  /** The last window that starts at or before the time. It is below `firstAt` in a gap between windows. */
  lastAt(timeMs: number): number;
}

export function slidingGrid(sizeMs: number, slideMs: number, offsetMs: number): WindowGrid {
  const lastAt = (timeMs: number): number => Math.floor((timeMs - offsetMs) / slideMs);
  return {
    startOf: (window) => window * slideMs + offsetMs,
    endOf: (window) => window * slideMs + offsetMs + sizeMs,
    firstAt: (timeMs) => lastAt(timeMs - sizeMs) + 1,
    lastAt,
  };
}

export function calendarGrid(unit: CalendarUnit, zoneName: string): WindowGrid {
  const zone = zoneNamed(zoneName);
  const startOf = (window: number): number => zone.firstInstantFrom(localStartOf(unit, window));
  const windowAt = (timeMs: number): number => {
    let window = Math.floor(timeMs / meanLengthMs(unit));
    while (startOf(window) > timeMs) window--;
    while (startOf(window + 1) <= timeMs) window++;
    return window;
  };
  return { startOf, endOf: (window) => startOf(window + 1), firstAt: windowAt, lastAt: windowAt };
}

export function windowIn(grid: WindowGrid, window: number): TimeWindow {
  return Object.freeze({ start: grid.startOf(window), end: grid.endOf(window) });
}
