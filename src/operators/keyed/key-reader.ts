import { type Chunk, NO_ROW } from "../../data/chunk.js";
import { copyAsWords } from "../../data/key-words.js";
import { type Field, fieldNamed } from "../../data/schema.js";
import type { FieldExpr, KeyExpr } from "../../plan/expr.js";
import { textOfValue, toJson } from "../../util/json.js";
import { fieldAt } from "../../util/plain-data.js";

type Read = (value: unknown, row: number) => unknown;

function fieldReader({ name, asText }: FieldExpr): Read {
  const field = fieldNamed(name);
  return (value, row) => {
    if (row === NO_ROW) {
      const key = fieldAt(value, name);
      return asText && typeof key !== "string" ? textOfValue(toJson(key)) : key;
    }
    const vector = (value as Chunk).vector(field);
    const key = asText ? vector.text(row) : vector.value(row);
    return typeof key === "string" && vector.meansMissing(key) ? null : key;
  };
}

function readerOf(expr: KeyExpr): Read {
  switch (expr.kind) {
    case "closure": {
      const { call } = expr;
      return (record) => call(record);
    }
    case "field":
      return fieldReader(expr);
    case "tuple": {
      const parts = expr.parts.map(fieldReader);
      return (value, row) => parts.map((read) => read(value, row));
    }
  }
}

/** Evaluates a key expression. A closure must be given objects, and never the rows of a chunk. */
export class KeyReader {
  readonly read: Read;
  private readonly field: Field | undefined;
  private readonly asText: boolean;

  constructor(expr: KeyExpr) {
    this.read = readerOf(expr);
    this.field = expr.kind === "field" ? fieldNamed(expr.name) : undefined;
    this.asText = expr.kind === "field" && expr.asText;
  }

  /** Writes the key as data/key-words.ts has it, so that no string is made. False unless it is short ASCII text. */
  copyWords(chunk: Chunk, row: number, words: Int32Array, at: number): boolean {
    if (this.field === undefined) return false;
    const vector = chunk.vector(this.field);
    if (!vector.span(row) || (vector.isNumber && !this.asText)) return false;
    const { from, to } = vector;
    // Words are read whole, and so up to three bytes past the key.
    return to > from && to + 3 <= vector.bytes.length && copyAsWords(vector.view, from, to - from, words, at);
  }
}
