// Finds a misspelt field in a folder or glob. JSON records differ in shape, so one file that lacks it shows nothing.
import type { SourceBatch } from "../../contracts/source.js";
import { RECORDS_TO_SEARCH } from "../../data/schema.js";
import { UsageError } from "../../util/errors.js";
import { statusIfAny } from "./file-bytes.js";

const MOST_BATCHES_AHEAD = 64;

/** Whether a reader that has given these batches would have complained of a missing field by now. */
export function showsFields(start: readonly SourceBatch<unknown>[]): boolean {
  const rows = start.reduce((sum, { lines, rejected }) => sum + (lines?.length ?? 0) + (rejected?.length ?? 0), 0);
  return rows >= RECORDS_TO_SEARCH || start.length >= MOST_BATCHES_AHEAD;
}

/** Reads the start of each file until one has records with the named fields, or else throws the first complaint. */
export async function checkFields(
  files: readonly string[],
  read: (file: string) => AsyncIterable<SourceBatch<unknown>>,
): Promise<void> {
  let complaint: UsageError | undefined;
  for (const file of files) {
    // What is read from a pipe would not come again.
    if (!statusIfAny(file)?.isFile()) continue;
    try {
      const start: SourceBatch<unknown>[] = [];
      for await (const batch of read(file)) {
        start.push(batch);
        if (showsFields(start)) break;
      }
      if (start.some(({ lines }) => lines?.length)) return;
    } catch (error) {
      // Any other fault is reported when that file's turn comes.
      if (error instanceof UsageError) complaint ??= error;
    }
  }
  if (complaint) throw complaint;
}
