import { BATCH_SIZE } from "../../data/batch.js";
import { type Chunk, NO_ROW, type Rows } from "../../data/chunk.js";
import { copyAsWords, LONGEST_KEY_BYTES, wordCount } from "../../data/key-words.js";
import { type Field, fieldNamed } from "../../data/schema.js";
import type { Vector } from "../../data/vector.js";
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

/** Room for `Batch.keyWords`: an offset for each record, and then the words. */
export const newKeyWords = (): Int32Array => new Int32Array(BATCH_SIZE * (2 + LONGEST_KEY_BYTES / 4));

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

  /**
   * Writes the keys of the records from one index up to another as data/key-words.ts has them, so that no string is made,
   * and their hashes. It passes over any key that is not short ASCII text. Returns the end of the words.
   */
  copyWords(
    { values, rows }: Rows,
    start: number,
    end: number,
    words: Int32Array,
    hashes: Int32Array,
    at: number,
  ): number {
    const { field, asText } = this;
    let chunk: unknown;
    let vector: Vector | undefined;
    for (let index = start; index < end && field !== undefined; index++) {
      words[index] = 0;
      if (rows[index] === NO_ROW) continue;
      if (values[index] !== chunk) vector = ((chunk = values[index]) as Chunk).vector(field);
      if (!vector!.span(rows[index])) continue;
      const { view, bytes, from, to, isNumber } = vector!;
      // Words are read whole, and so up to three bytes past the key.
      if ((isNumber && !asText) || to === from || to + 3 > bytes.length) continue;
      const hash = copyAsWords(view, from, to - from, words, at);
      if (hash === undefined) continue;
      hashes[index] = hash;
      words[index] = at;
      at += wordCount(words, at);
    }
    return at;
  }
}
