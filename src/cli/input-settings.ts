import type { CsvHeader } from "../formats/csv/csv-header.js";
import type { RowOptions, TextChunk } from "../formats/text/text-chunk.js";
import type { TimeOptions } from "../time/parse-time.js";

export interface InputSettings {
  readonly key: readonly string[];
  readonly time: string | undefined;
  readonly timeOptions: TimeOptions;
  readonly columns: readonly string[] | undefined;
  readonly separator: string | undefined;
  readonly encoding: string | undefined;
  readonly nullText: string | undefined;
  readonly quotes: boolean | undefined;
  readonly follows: boolean;
  readonly isDeclaredBounded: boolean;
}

/** What the rest of the command needs of an input, and needs to hear from it. */
export interface InputHooks {
  /** The columns that --select names. */
  readonly selected: readonly string[];
  readonly onHeader: (header: CsvHeader) => void;
  readonly onChunk: (chunk: TextChunk) => void;
  readonly onDoubt: (doubt: string) => void;
}

export function rowOptionsOf({ key, time, timeOptions, nullText, quotes }: InputSettings): RowOptions {
  const parts = time?.split(",").map((name) => name.trim()) ?? [];
  const timeParts = parts.length > 1 ? parts : undefined;
  const fields = [...new Set([...key, ...(timeParts ?? (time === undefined ? [] : [time]))])];
  return { fields, nullText, quotes, raw: { time: timeOptions, timeParts } };
}
