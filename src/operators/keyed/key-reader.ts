import { BATCH_SIZE } from "../../data/batch.js";
import { type Chunk, NO_ROW, type Rows } from "../../data/chunk.js";
import { COMPOSITE, copyAsWords, MOST_KEY_WORDS, wordCount } from "../../data/key-words.js";
import { hashOfLength, mixWord } from "../../data/keys.js";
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

/** Copies one field of a key as words. */
class FieldWords {
  private readonly field: Field;
  private readonly asText: boolean;

  constructor({ name, asText }: FieldExpr) {
    this.field = fieldNamed(name);
    this.asText = asText;
  }

  /** Gives its hash, or undefined unless it is short ASCII text whose words end by `end`. */
  copy(chunk: Chunk, row: number, words: Int32Array, at: number, end: number): number | undefined {
    const vector = chunk.vector(this.field);
    if (!vector.span(row) || (vector.isNumber && !this.asText)) return undefined;
    const { from, to } = vector;
    // Words are read whole, and so up to three bytes past the key.
    const fits = to > from && to + 3 <= vector.bytes.length && to - from <= 4 * (end - at - 1);
    return fits ? copyAsWords(vector.view, from, to - from, words, at) : undefined;
  }
}

/** Room for `Batch.keyWords`: an offset for each record, and then the words. */
export const newKeyWords = (): Int32Array => new Int32Array(BATCH_SIZE * (1 + MOST_KEY_WORDS));

/** Evaluates a key expression. A closure must be given objects, and never the rows of a chunk. */
export class KeyReader {
  readonly read: Read;
  private readonly fields: readonly FieldWords[];
  private readonly isComposite: boolean;

  constructor(expr: KeyExpr) {
    this.read = readerOf(expr);
    this.isComposite = expr.kind === "tuple";
    this.fields = (expr.kind === "closure" ? [] : expr.kind === "tuple" ? expr.parts : [expr]).map(
      (part) => new FieldWords(part),
    );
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
    const { fields, isComposite } = this;
    for (let index = start; index < end && fields.length > 0; index++) {
      words[index] = 0;
      if (rows[index] === NO_ROW) continue;
      const chunk = values[index] as Chunk;
      const hash = isComposite
        ? this.copyParts(chunk, rows[index], words, at)
        : fields[0].copy(chunk, rows[index], words, at, at + MOST_KEY_WORDS);
      if (hash === undefined) continue;
      hashes[index] = hash;
      words[index] = at;
      at += wordCount(words, at);
    }
    return at;
  }

  private copyParts(chunk: Chunk, row: number, words: Int32Array, at: number): number | undefined {
    let hash = hashOfLength(this.fields.length);
    let next = at + 1;
    for (const field of this.fields) {
      const part = field.copy(chunk, row, words, next, at + MOST_KEY_WORDS);
      if (part === undefined) return undefined;
      hash = mixWord(hash, part);
      next += wordCount(words, next);
    }
    words[at] = COMPOSITE + 4 * (next - at - 1);
    return hash;
  }
}
