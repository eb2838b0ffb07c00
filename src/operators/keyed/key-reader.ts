import type { Batch } from "../../data/batch.js";
import { type Chunk, MAX_CHUNK_ROWS, NO_ROW } from "../../data/chunk.js";
import { copyKeys } from "../../data/key-words.js";
import { type Field, fieldNamed } from "../../data/schema.js";
import type { Vector } from "../../data/vector.js";
import { textKernel } from "../../kernels/text-kernel.js";
import { type FieldExpr, type KeyExpr, keyFieldsOf } from "../../plan/expr.js";
import { ByteWriter } from "../../util/byte-writer.js";
import { grown } from "../../util/growable.js";
import { textOfValue, toJson } from "../../util/json.js";
import { fieldAt } from "../../util/plain-data.js";
import type { KeyWordsBuilder } from "./key-words-builder.js";

type Read = (value: unknown, row: number) => unknown;

const ZERO_FRACTION = /^(-?(?:0|[1-9]\d*))\.0+$/;
const ZERO = 48;

export function withoutZeroFraction(key: unknown): unknown {
  return typeof key === "string" && key.charCodeAt(key.length - 1) === ZERO ? key.replace(ZERO_FRACTION, "$1") : key;
}

function fieldReader(expr: FieldExpr): Read {
  const read = valueReader(expr);
  return expr.dropsZeroFraction ? (value, row) => withoutZeroFraction(read(value, row)) : read;
}

function valueReader({ name, asText }: FieldExpr): Read {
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

const listed = new Int16Array(MAX_CHUNK_ROWS);

/** The indexes of one side's rows of chunks, or of both sides'. They hold until the next call. */
function rowIndexesOf({ values: { length }, rows, sides }: Batch, side: number | undefined): Int16Array {
  const wanted = side === undefined ? 0b11 : 1 << side;
  let count = 0;
  // The sides of a merged batch take turns at random, so this has no branch.
  for (let index = 0; index < length; index++) {
    listed[count] = index;
    count += (wanted >> sides[index]) & (~rows[index] >>> 31);
  }
  return listed.subarray(0, count);
}

/** Evaluates a key expression. A closure must be given objects, and never the rows of a chunk. */
export class KeyReader {
  readonly read: Read;
  private readonly parts: readonly { field: Field; asText: boolean }[];
  private readonly isComposite: boolean;
  private readonly text = new ByteWriter();
  /** For each part of each key, where in `text` it starts and how long it is. */
  private spans = new Int32Array(0);

  constructor(expr: KeyExpr) {
    const { parts = [], isComposite = false } = keyFieldsOf(expr) ?? {};
    this.read = readerOf(expr);
    this.isComposite = isComposite;
    this.parts = parts.map(({ name, asText }) => ({ field: fieldNamed(name), asText }));
  }

  /**
   * Adds to `into` the words of one side's records, or of all, so that no string is made for a key that is text in a chunk.
   * It leaves any other key's offset 0.
   */
  copyWords(batch: Batch, side: number | undefined, into: KeyWordsBuilder): void {
    const { values, rows } = batch;
    const { parts, text } = this;
    if (parts.length === 0) return;
    const indexes = rowIndexesOf(batch, side);
    if (indexes.length === 0) return;
    const size = 2 * parts.length * indexes.length;
    const spans = size <= this.spans.length ? this.spans : (this.spans = grown(this.spans, size));
    for (const [part, { field, asText }] of parts.entries()) {
      let chunk: unknown;
      let vector!: Vector;
      for (let key = 0, at = 2 * part; key < indexes.length; key++, at += 2 * parts.length) {
        const index = indexes[key];
        if (values[index] !== chunk) vector = (chunk = values[index] as Chunk).vector(field);
        const from = (spans[at] = text.length);
        if (vector.span(rows[index]) && (asText || !vector.isNumber)) text.copy(vector.view, vector.from, vector.to);
        spans[at + 1] = text.length - from;
      }
    }
    const kernel = textKernel();
    const bytes = text.length;
    const textAt = kernel.copyIn(text.take());
    for (let span = 0; span < size; span += 2) spans[span] += textAt;
    const spansAt = kernel.copyIn(spans.subarray(0, size));
    into.add(copyKeys(kernel, spansAt, indexes.length, parts.length, this.isComposite, bytes), indexes);
  }
}
