/** A failure whose message alone tells the user the cause and the cure. */
export class WatersmeetError extends Error {
  override name = "WatersmeetError";
}

/** The job or command was described wrongly, so running it again cannot help. */
export class UsageError extends WatersmeetError {
  override name = "UsageError";
}

/** Throw this from your own function to send the current record to the dead letters and carry on. */
export class BadRecord extends Error {
  override name = "BadRecord";
}

/** Bad data that we found ourselves. Its message holds no record contents, so it may go to a log. */
export class BadInput extends BadRecord {}

/** The user's code threw. Its exception is the `cause`. */
export class StepError extends WatersmeetError {
  override name = "StepError";
}

/** The reader of standard output has gone, as `| head` does. */
export class OutputClosed extends WatersmeetError {
  constructor() {
    super("Standard output was closed before the job had finished.");
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Names the step in an error from code that is not ours. Our own messages already say enough. */
export function failureIn(step: string, error: unknown, where = "", message = messageOf(error)): WatersmeetError {
  if (error instanceof WatersmeetError) return error;
  return new StepError(`The step ${quoted(step)} failed${where}: ${printable(message)}`, { cause: error });
}

export async function inStep<T>(step: string, run: () => T): Promise<Awaited<T>> {
  try {
    return await run();
  } catch (error) {
    throw failureIn(step, error);
  }
}

/** The same for a job that is being loaded or built. A task manager has no path for it. */
export function failureInJobFile(path: string | undefined, error: unknown): WatersmeetError {
  if (error instanceof WatersmeetError) return error;
  const file = path === undefined ? "The job file" : `The job file ${quoted(path)}`;
  return new StepError(`${file} failed: ${printable(messageOf(error))}`, { cause: error });
}

export async function inJobFile<T>(path: string | undefined, run: () => T): Promise<Awaited<T>> {
  try {
    return await run();
  } catch (error) {
    throw failureInJobFile(path, error);
  }
}

/** The system's code for a failed call, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error ? (error as NodeJS.ErrnoException).code : undefined;
}

/** Makes text safe for a terminal: one line, with control characters spelled out. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function quoted(text: string): string {
  return `"${printable(text.length > 80 ? `${text.slice(0, 80)}…` : text)}"`;
}
