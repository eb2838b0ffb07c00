import { ByteWriter } from "../util/byte-writer.js";
import type { Result } from "./join-kinds.js";
import { jsonResults } from "./json-results.js";
import type { Selection } from "./selection.js";

export type KeyFields = Readonly<Record<"left" | "right", readonly string[]>>;

/** Plain data, so that any thread can make it. */
export interface ResultMessage {
  readonly key: string | null;
  readonly value: string;
}

function keyOf({ left, right }: Result, keys: KeyFields): string | null {
  const { chunk, number } = (left ?? right)!;
  const parts = (left ? keys.left : keys.right).map((name) => chunk.field(number, name) as string | null);
  if (parts.includes(null)) return null;
  return parts.length === 1 ? parts[0] : JSON.stringify(parts);
}

/** A result's message is its line of JSON, under its join key. */
export function messageMaker(selection: Selection, keys: KeyFields): (result: Result) => ResultMessage {
  const format = jsonResults(selection);
  const out = new ByteWriter();
  return (result) => {
    format.render([result], out);
    const line = out.take();
    return { key: keyOf(result, keys), value: line.toString("utf8", 0, line.length - 1) };
  };
}
