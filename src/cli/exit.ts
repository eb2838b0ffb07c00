import { messageOf, printable, StepError, UsageError, WatersmeetError } from "../util/errors.js";

export const FAILED = 1;
export const USAGE = 2;
export const SET_ASIDE = 3;

export function exitStatusOf(error: unknown): number {
  return error instanceof UsageError ? USAGE : FAILED;
}

/** The frames of the user's own code in what it threw. */
function usersFrames(error: unknown): string[] {
  const ours = new URL("..", import.meta.url).href;
  const frames = error instanceof Error ? (error.stack?.match(/^ {4}at .*:\d+:\d+\)?$/gm) ?? []) : [];
  return frames
    .filter((frame) => !frame.includes(ours) && !/node:|node_modules.(?:jiti|commander)/.test(frame))
    .map(printable);
}

export function reportFailure(error: unknown): void {
  const message = printable(messageOf(error));
  if (error instanceof StepError) console.error([`watersmeet: ${message}`, ...usersFrames(error.cause)].join("\n"));
  else if (error instanceof WatersmeetError) console.error("watersmeet: %s", message);
  else console.error("watersmeet: This is a fault in Watersmeet. Please report it.\n%s", (error as Error).stack);
}
