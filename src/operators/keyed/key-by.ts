import {
  type Batch,
  batchOf,
  columnsFor,
  keyAt,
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
import { hashKey, hashText, isCompleteKey } from "../../data/keys.js";
import type { SideLedger } from "../../data/ledger.js";
import { prefetchKeys } from "../../data/prefetch.js";
import { isClosure, type KeyExpr } from "../../plan/expr.js";
import { printable, quoted, UsageError } from "../../util/errors.js";
import { IntList } from "../../util/growable.js";
import { findNonPlain } from "../../util/plain-data.js";
import type { Emission, Operator, StepContext } from "../operator.js";
import { KeyReader } from "./key-reader.js";
import { type KeySample, KeySamples } from "./key-samples.js";
import { ENOUGH_KEYS, KeyTypes } from "./key-types.js";
import { KeyWordsBuilder } from "./key-words-builder.js";
import { StoredKeyCheck } from "./stored-keys.js";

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
  readonly stored: StoredKeyCheck;
  private readonly samples: KeySamples | undefined;
  private readonly readers: readonly KeyReader[];
  private columns = newColumns();
  private readonly types = new KeyTypes();
  /** Set once the votes on the keys' type come from a preview or from all threads, and not from this one's batches. */
  private hearsVotes = false;
  private mustCompare = false;
  private hasToldDifference = false;
  private readonly uncheckedSides: Set<number>;
  private readonly copied = new KeyWordsBuilder();

  constructor(
    keys: readonly KeyExpr[],
    private readonly context: StepContext,
    /** Whether the step holds the records, which must then be plain data. */
    private readonly holdsRecords: boolean,
    /** By side, where the records with no key are counted. */
    private readonly ledgers: readonly Pick<SideLedger, "missingKey">[] = [],
  ) {
    this.takesChunks = !keys.some(isClosure);
    this.readers = keys.map((key) => new KeyReader(key));
    this.stored = new StoredKeyCheck(keys, context.name);
    this.samples = holdsRecords ? undefined : new KeySamples();
    this.uncheckedSides = new Set(holdsRecords ? keys.keys() : []);
  }

  *receive(message: Message): Generator<Emission> {
    if (message.kind === "close") this.compareFirstKeys(true);
    if (message.kind === "batch" && this.uncheckedSides.size > 0) this.checkFirstRecords(message);
    const keyed = message.kind === "batch" ? this.addKeys(message) : message;
    if (keyed.kind === "batch") this.samples?.see(keyed);
    yield keyed;
  }

  /** Makes the checks on each side's first records early, for a batch that will be held up on its way here. */
  preview(batch: Batch, isShared: boolean): void {
    if (this.uncheckedSides.size > 0) this.checkFirstRecords(batch);
    // With several threads, the votes come from the exchanges, through `hearKey`.
    if (isShared) return;
    this.hearsVotes = true;
    // Only bounded inputs have previews. At their end unlike keys stop the job, so a notice before that would repeat it.
    this.hasToldDifference = true;
    const { values, rows, sides, origins } = batch;
    for (let index = 0; index < values.length && !this.types.isDecided(sides[index]); index++) {
      const { read } = this.readers[sides[index]];
      const keyOf = (): unknown =>
        this.takesChunks ? read(values[index], rows[index]) : read(recordOf(values[index], rows[index]), NO_ROW);
      this.vote(keyOf, sides[index], origins[index]);
    }
    if (this.mustCompare) this.compareFirstKeys();
  }

  /** The hashes that these records' keys will have. The keys must be named fields, which can be read twice. */
  hashesAhead(batches: Iterable<Batch>): Int32Array {
    const found = new IntList();
    for (const batch of batches) {
      const { values, rows, sides } = batch;
      const { offsets, hashes } = this.wordsOf(batch);
      for (let index = 0; index < values.length; index++) {
        if (offsets[index] !== 0) {
          found.push(hashes[index]);
          continue;
        }
        try {
          const key = this.readers[sides[index]].read(values[index], rows[index]);
          if (isCompleteKey(key, false)) found.push(hashKey(key));
        } catch {
          // A bad record matches nothing, and is dealt with when its turn comes.
        }
      }
    }
    return found.items.subarray(0, found.length);
  }

  /** Takes one of the first complete keys that any thread has found on a side. */
  hearKey(key: unknown, side: number): void {
    this.hearsVotes = this.mustCompare = true;
    this.types.vote(key, side);
  }

  /** Stops the job once it is plain that the sides' keys differ in type. */
  compareFirstKeys(hasEnded = false): void {
    this.mustCompare = false;
    const difference = this.types.difference(1);
    if (difference === undefined) return;
    const keys = `The keys of ${quoted(this.context.name)}`;
    const cure = "Convert one of them in its key function, or compare both with asText().";
    if (hasEnded || this.types.difference(ENOUGH_KEYS))
      throw new UsageError(`${keys} can never be equal: ${difference}. ${cure}`);
    if (!this.hasToldDifference) this.context.notify(`${keys} differ so far: ${difference}. ${cure}`);
    this.hasToldDifference = true;
  }

  /** Each side's usual key, their votes and the samples. A stray key that comes first after a restart is then outvoted. */
  save(): unknown[] {
    const { types, stored } = this;
    const samples = this.samples?.save((sample) => stored.passes(sample));
    return [types.usualKey(LEFT), types.usualKey(RIGHT), types.lead(LEFT), types.lead(RIGHT), samples];
  }

  restore(saved: readonly unknown[]): void {
    for (const side of [LEFT, RIGHT]) {
      const keys = (saved as unknown[][]).find((thread) => thread[side] !== undefined);
      if (keys) this.types.vote(keys[side], side, (keys[2 + side] as number | undefined) ?? 1);
    }
    this.samples?.restore((saved as unknown[][]).flatMap((thread) => (thread[4] as KeySample[] | undefined) ?? []));
  }

  /** Call after a restore, for a step that has state and no held records. */
  checkSamples(): void {
    const [, side] = this.samples?.find((sample) => !this.stored.passes(sample)) ?? [];
    if (side !== undefined) throw this.stored.refusal(side);
    const { samples, stored } = this;
    const untested = [LEFT, RIGHT].find(
      (each) => stored.isRenamed(each) && samples && !samples.find(([, own]) => own === each),
    );
    if (untested !== undefined) throw stored.refusal(untested, "the checkpoint has no record on which to test it");
  }

  private vote(keyOf: () => unknown, side: number, origin: number): void {
    try {
      const key = keyOf();
      if (this.isComplete(key, origin)) this.types.vote(key, side);
      this.mustCompare = true;
    } catch (error) {
      // A bad record is rejected when its turn comes, and only then.
      if (error instanceof UsageError) throw error;
    }
  }

  private addKeys(batch: Batch): Batch {
    const { values, sides, origins } = batch;
    const { words: keyWords, offsets: keyOffsets, hashes } = this.wordsOf(batch);
    const keys = new Array<unknown>(values.length);
    const keyed = batchOf(batch, { ...batch, keys, keyWords, keyOffsets, hashes });
    const hasValues = keyOffsets.subarray(0, values.length).includes(0);
    if (hasValues) this.readKeys(batch, keyOffsets, keys);
    if (!this.hearsVotes) this.voteWith(keyed);
    if (this.mustCompare) this.compareFirstKeys();
    if (!hasValues) return keyed;
    const dropped: number[] = [];
    prefetchKeys(keys);
    for (let index = 0; (index = this.hashTexts(keyed, index)) < values.length; index++) {
      const key = keys[index];
      try {
        if (key instanceof Thrown) throw key.error;
        if (this.isComplete(key, origins[index])) {
          this.types.check(key, sides[index]);
          hashes[index] = hashKey(key);
        } else {
          keys[index] = null;
          const ledger = this.ledgers[sides[index]];
          if (ledger) ledger.missingKey = (ledger.missingKey ?? 0) + 1;
        }
      } catch (error) {
        this.context.fail(error, recordAt(batch, index), origins[index]);
        dropped.push(index);
      }
    }
    return without(keyed, dropped, (this.columns = columnsFor(batch, this.columns)));
  }

  private voteWith(batch: Batch): void {
    const { types, readers } = this;
    if (readers.every((_, side) => types.isDecided(side))) return;
    const { keys, keyOffsets, sides, origins } = batch;
    for (let index = 0; index < keys.length; index++) {
      if (types.isDecided(sides[index])) continue;
      const key = keyOffsets[index] === 0 ? keys[index] : keyAt(batch, index);
      this.vote(() => key, sides[index], origins[index]);
    }
  }

  /** Only a join can take keys in words, and only from a side whose keys are usually text. */
  private wordsOf(batch: Batch): KeyWords {
    const { copied, types } = this;
    const { values, sides, keyWords, keyOffsets, hashes } = batch;
    if (keyWords.length > 0 && isText(types.usualKey(sides[0]))) {
      copied.hashes.set(hashes.subarray(0, values.length));
      return { words: keyWords, offsets: keyOffsets, hashes: copied.hashes };
    }
    copied.clear(values.length);
    for (const [side, reader] of this.readers.entries()) {
      if (this.holdsRecords && this.takesChunks && isText(types.usualKey(side))) reader.copyWords(batch, side, copied);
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

  /** Hashes the keys that need no check, since they are text like their side's usual one. Returns the index of any other. */
  private hashTexts({ keys, keyOffsets, sides, hashes }: Batch, from: number): number {
    const { types } = this;
    const textSides = +(typeof types.usualKey(LEFT) === "string") | (+(typeof types.usualKey(RIGHT) === "string") << 1);
    let index = from;
    for (; index < keys.length; index++) {
      if (keyOffsets[index] !== 0) continue;
      const key = keys[index];
      if (typeof key !== "string" || key.length === 0 || ((textSides >> sides[index]) & 1) === 0) break;
      hashes[index] = hashText(key);
    }
    return index;
  }

  /** False for a key that matches nothing. Throws for what cannot be a key. */
  private isComplete(key: unknown, origin: number): boolean {
    return isCompleteKey(key, typeof key !== "number" && this.context.partitionOf(origin).emptyIsMissing);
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
