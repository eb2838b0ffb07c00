import type { ReadContext } from "../contracts/source.js";
import { namedFields, type RowOptions } from "../formats/text/text-chunk.js";

export interface InputSettings {
  readonly key: readonly string[];
  readonly time: string | undefined;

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
  readonly onDoubt: (doubt: string) => void;
}

export function rowOptionsOf({ nullText, quotes }: InputSettings, context: ReadContext): RowOptions {
  return { ...namedFields(context), nullText, quotes };
}
