import {
  type Batch,
  batchOf,
  columnsFor,
  LEFT,
  type Message,
  newColumns,
  recordAt,
  RIGHT,
  SIDE_NAMES,
  without,
} from "../../data/batch.js";
import { NO_ROW, recordOf } from "../../data/chunk.js";
import type { KeyWords } from "../../data/key-words.js";
import { hashKey, hashText, haveSameType, isCompleteKey, typeNameOf } from "../../data/keys.js";
import { compareOrigins, LAST_ORIGIN } from "../../data/origin.js";
import { prefetchKeys, prefetchRows } from "../../data/prefetch.js";
import { isClosure, type KeyExpr } from "../../plan/expr.js";
import { BadInput, printable, quoted, UsageError } from "../../util/errors.js";
import { findNonPlain } from "../../util/plain-data.js";
import type { Emission, Operator, StepContext } from "../operator.js";
import { KeyReader } from "./key-reader.js";
import { KeyWordsBuilder } from "./key-words-builder.js";

/** Stands in for the key of a record whose key function threw. */
class Thrown {
  constructor(readonly error: unknown) {}
}

function isText(key: unknown): boolean {
  return typeof key === "string" || (Array.isArray(key) && key.every((part) => typeof part === "string"));
}

/** Finds, checks and hashes the key of each record, for the keyed step that follows. */
export class KeyBy implements Operator {
  readonly stateName = "keys";
  readonly takesChunks: boolean;
  private readonly readers: readonly KeyReader[];
  private columns = newColumns();
  private readonly firstKeys: unknown[] = [undefined, undefined];
  private readonly firstOrigins = [LAST_ORIGIN, LAST_ORIGIN];
  private readonly uncheckedSides: Set<number>;
  private readonly copied = new KeyWordsBuilder();
  private mustCompare = false;

  constructor(
    keys: readonly KeyExpr[],
    private readonly context: StepContext,
    /** Whether the step holds the records, which must then be plain data. */
    private readonly holdsRecords: boolean,
  ) {
    this.takesChunks = !keys.some(isClosure);
    this.readers = keys.map((key) => new KeyReader(key));
    this.uncheckedSides = new Set(holdsRecords ? keys.keys() : []);
  }

  *receive(message: Message): Generator<Emission> {
    if (this.mustCompare && message.kind === "batch" && message.values.length > 0) this.compareFirstKeys();
    if (message.kind === "batch" && this.uncheckedSides.size > 0) this.checkFirstRecords(message);
    yield message.kind === "batch" ? this.addKeys(message) : message;
  }

  /** Makes the checks on each side's first record early, for a batch that will be held up on its way here. */
  preview(batch: Batch, isShared: boolean): void {
    if (this.uncheckedSides.size > 0) this.checkFirstRecords(batch);
    // Another thread may yet find an earlier key.
    if (isShared) return;
    const { values, rows, sides, origins } = batch;
    for (let index = 0; index < values.length && this.firstKeys[sides[index]] === undefined; index++) {
      const keyOf = this.readers[sides[index]].read;
      try {
        const key = this.takesChunks
          ? keyOf(values[index], rows[index])
          : keyOf(recordOf(values[index], rows[index]), NO_ROW);
        this.check(key, sides[index], origins[index]);
      } catch (error) {
        // A bad record is set aside when its turn comes, and only then.
        if (error instanceof UsageError) throw error;
      }
    }
  }

  /** Takes each thread's first key of a side. The one from earliest in the input counts, as it would on one thread. */
  hearFirstKey(key: unknown, origin: number, side: number): void {
    if (compareOrigins(origin, this.firstOrigins[side]) >= 0) return;
    this.firstOrigins[side] = origin;
    this.firstKeys[side] = key;
    this.mustCompare = true;
  }

  /** The first keys are saved, so that a stray key that comes first after a restart cannot set the type. */
  save(): unknown[] {
    return this.firstKeys;
  }

  restore(saved: readonly unknown[]): void {
    for (const keys of saved as unknown[][]) {
      for (const [side, key] of keys.entries()) if (key !== undefined) this.hearFirstKey(key, -1, side);
    }
  }

  private addKeys(batch: Batch): Batch {
    const { values, sides } = batch;
    const { words: keyWords, offsets: keyOffsets, hashes } = this.wordsOf(batch);
    const keys = new Array<unknown>(values.length);
    const keyed = batchOf(batch, { ...batch, keys, keyWords, keyOffsets, hashes });
    if (!keyOffsets.subarray(0, values.length).includes(0)) return keyed;
    const dropped: number[] = [];
    this.readKeys(batch, keyOffsets, keys);
    prefetchKeys(keys);
    for (let index = 0; (index = this.hashTexts(keyed, index)) < values.length; index++) {
      const key = keys[index];
      try {
        if (key instanceof Thrown) throw key.error;
        else if (this.check(key, sides[index], batch.origins[index])) hashes[index] = hashKey(key);
        else keys[index] = null;
      } catch (error) {
        this.context.fail(error, recordAt(batch, index), batch.origins[index]);
        dropped.push(index);
      }
    }
    return without(keyed, dropped, (this.columns = columnsFor(batch, this.columns)));
  }

  /** Only a join can take keys in words, and only once a first key has shown that they are text. */
  private wordsOf(batch: Batch): KeyWords {
    const { copied, firstKeys } = this;
    const { values, rows, chunk, sides, keyWords, keyOffsets, hashes } = batch;
    if (keyWords.length > 0 && isText(firstKeys[sides[0]])) {
      copied.hashes.set(hashes.subarray(0, values.length));
      return { words: keyWords, offsets: keyOffsets, hashes: copied.hashes };
    }
    copied.clear(values.length);
    if (this.takesChunks && !chunk) prefetchRows(values, rows);
    for (const [side, reader] of this.readers.entries()) {
      if (this.holdsRecords && this.takesChunks && isText(firstKeys[side])) reader.copyWords(batch, side, copied);
    }
    return copied;
  }

  /** Reads the keys that are not in words. */
  private readKeys({ values, rows, sides }: Batch, keyOffsets: Int32Array, keys: unknown[]): void {
    const { readers } = this;
    for (let index = 0; index < values.length; index++) {
      if (keyOffsets[index] !== 0) continue;
      try {
        keys[index] = readers[sides[index]].read(values[index], rows[index]);
      } catch (error) {
        keys[index] = new Thrown(error);
      }
    }
  }

  /** Hashes the keys that need no check, since they are text like their side's first. Returns the index of any other. */
  private hashTexts({ keys, keyOffsets, sides, hashes }: Batch, from: number): number {
    const textSides = +(typeof this.firstKeys[LEFT] === "string") | (+(typeof this.firstKeys[RIGHT] === "string") << 1);
    let index = from;
    for (; index < keys.length; index++) {
      if (keyOffsets[index] !== 0) continue;
      const key = keys[index];
      if (typeof key !== "string" || key.length === 0 || ((textSides >> sides[index]) & 1) === 0) break;
      hashes[index] = hashText(key);
    }
    return index;
  }

  /** False for a key that matches nothing. */
  private check(key: unknown, side: number, origin: number): boolean {
    const mayBeEmpty = typeof key !== "number" && this.context.partitionOf(origin).emptyIsMissing;
    if (!isCompleteKey(key, mayBeEmpty)) return false;
    const first = this.firstKeys[side];
    if (first === undefined) {
      this.firstKeys[side] = key;
      this.compareFirstKeys();
    } else if (!haveSameType(first, key)) {
      throw new BadInput(`The key is of type ${typeNameOf(key)}, but this input's first was ${typeNameOf(first)}.`);
    }
    return true;
  }

  compareFirstKeys(): void {
    this.mustCompare = false;
    const [left, right] = this.firstKeys;
    if (left === undefined || right === undefined || haveSameType(left, right)) return;
    throw new UsageError(
      `The keys of ${quoted(this.context.name)} can never be equal: the left one is of type ` +
        `${printable(typeNameOf(left))} and the right one of type ${printable(typeNameOf(right))}. ` +
        "Convert one of them in its key function, or compare both with asText().",
    );
  }

  private checkFirstRecords({ values, rows, sides }: Batch): void {
    for (let index = 0; index < values.length; index++) {
      if (index > 0 && sides[index] === sides[index - 1]) continue;
      const fault =
        this.uncheckedSides.delete(sides[index]) && rows[index] === NO_ROW && findNonPlain(values[index], "record");
      if (!fault) continue;
      throw new UsageError(
        `The step ${quoted(this.context.name)} holds its ${SIDE_NAMES[sides[index]]} records, so they must be plain ` +
          `data, but ${printable(fault)}. Map them to objects, arrays, primitives, Date, Map, Set or bytes.`,
      );
    }
  }
}
