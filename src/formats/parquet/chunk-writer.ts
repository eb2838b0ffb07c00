// Gathers one stored column for a row group, and then encodes it as a column chunk.
import { compressSnappy } from "../../kernels/codec-kernel.js";
import { type ParquetKernel, parquetKernel } from "../../kernels/parquet-kernel.js";
import { MOST_DICTIONARY_BYTES, MOST_DICTIONARY_SIZE } from "../../kernels/parquet-layout.js";
import { ByteWriter } from "../../util/byte-writer.js";
import { type Shredded, storedValues } from "./shredding.js";
import { extremesOf } from "./statistics.js";
import { PHYSICAL, type StoredLeaf } from "./stored-types.js";
import { type ThriftStruct, writeStruct } from "./thrift.js";

// The numbers of parquet.thrift.
const [PLAIN, RLE, RLE_DICTIONARY] = [0, 3, 8];
const [DATA_PAGE, DICTIONARY_PAGE] = [0, 2];
const SNAPPY = 1;

/** A dictionary must serve at least this many values with each of its own. */
const LEAST_USES = 2;

/** Each batch becomes one page. */
interface PageSize {
  readonly entries: number;
  readonly values: number;
  readonly valueBytes: number;
  readonly levelBytes: number;
}

const body = new ByteWriter();

const bitsOf = (greatest: number): number => 32 - Math.clz32(greatest);

/** Takes `count` integers in the kernel, and gives a view of its memory. */
function encodeIntegers(
  kernel: ParquetKernel,
  how: "writeRuns" | "packBits",
  at: number,
  count: number,
  bits: number,
): Buffer {
  const { top } = kernel;
  const out = kernel.allocate(5 * count);
  kernel.top = top;
  return kernel.bytes.subarray(out, kernel.run[how](at, count, bits, out));
}

export class ChunkWriter {
  private readonly values = new ByteWriter(0);
  private readonly levels = new ByteWriter(0);
  private pages: PageSize[] = [];

  constructor(private readonly leaf: StoredLeaf) {}

  get byteLength(): number {
    return this.values.length + this.levels.length;
  }

  add(shredded: Shredded): void {
    const { leaf, levels } = this;
    const values = storedValues(shredded, leaf);
    const start = levels.length;
    this.values.raw(values);
    this.addLevels(shredded.repetitions, leaf.mostRepetition);
    this.addLevels(shredded.definitions, leaf.mostDefinition);
    const entries = shredded.definitions.length;
    this.pages.push({
      entries,
      values: shredded.valueCount,
      valueBytes: values.length,
      levelBytes: levels.length - start,
    });
  }

  /** Writes all that was added to `out`, which is empty and will lie at this offset in the file. Gives its ColumnMetaData. */
  encode(out: ByteWriter, offset: number): { metadata: ThriftStruct; uncompressedBytes: number } {
    const { leaf, pages } = this;
    const [entries, count] = (["entries", "values"] as const).map((name) =>
      pages.reduce((sum, page) => sum + page[name], 0),
    );
    const [values, levels] = [this.values.take(), this.levels.take()];
    const kernel = parquetKernel();
    const valuesAt = kernel.copyIn(values);
    const [dictionaryAt, indexesAt] = [kernel.allocate(MOST_DICTIONARY_BYTES), kernel.allocate(4 * count)];
    const isBoolean = leaf.physical === PHYSICAL.BOOLEAN;
    const mostSize = isBoolean ? 0 : Math.min(Math.floor(count / LEAST_USES), MOST_DICTIONARY_SIZE);
    const size =
      mostSize > 0 ? kernel.run.encodeDictionary(valuesAt, count, leaf.width, mostSize, dictionaryAt, indexesAt) : -1;
    const hasDictionary = size > 0;
    let savedBytes = 0;
    const writePage = (type: number, header: ThriftStruct, bytes: Uint8Array): void => {
      const compressed = compressSnappy(bytes);
      writeStruct({ 1: type, 2: bytes.length, 3: compressed.length, ...header }, out);
      out.raw(compressed);
      savedBytes += bytes.length - compressed.length;
    };
    if (hasDictionary) {
      const dictionary = kernel.bytes.subarray(dictionaryAt, dictionaryAt + kernel.run.dictionaryBytes());
      writePage(DICTIONARY_PAGE, { 7: { 1: size, 2: PLAIN } }, dictionary);
    }
    const dataOffset = offset + out.length;
    const bits = Math.max(bitsOf(size - 1), 1);
    let [value, valueByte, levelByte] = [0, 0, 0];
    for (const page of pages) {
      body.raw(levels.subarray(levelByte, (levelByte += page.levelBytes)));
      if (hasDictionary) {
        body.byte(bits);
        body.raw(encodeIntegers(kernel, "writeRuns", indexesAt + 4 * value, page.values, bits));
      } else if (isBoolean) body.raw(encodeIntegers(kernel, "packBits", valuesAt + 4 * value, page.values, 1));
      else body.raw(values.subarray(valueByte, (valueByte += page.valueBytes)));
      value += page.values;
      writePage(
        DATA_PAGE,
        { 5: { 1: page.entries, 2: hasDictionary ? RLE_DICTIONARY : PLAIN, 3: RLE, 4: RLE } },
        body.take(),
      );
    }
    this.pages = [];
    const extremes = hasDictionary
      ? extremesOf(kernel, leaf, dictionaryAt, size)
      : extremesOf(kernel, leaf, valuesAt, count);
    const uncompressedBytes = out.length + savedBytes;
    const metadata = {
      1: leaf.physical,
      2: hasDictionary ? [PLAIN, RLE, RLE_DICTIONARY] : [PLAIN, RLE],
      3: leaf.path,
      4: SNAPPY,
      5: BigInt(entries),
      6: BigInt(uncompressedBytes),
      7: BigInt(out.length),
      9: BigInt(dataOffset),
      11: hasDictionary ? BigInt(offset) : undefined,
      12: { 3: BigInt(entries - count), 5: extremes?.greatest, 6: extremes?.least },
    };
    return { metadata, uncompressedBytes };
  }

  private addLevels(levels: Int32Array, most: number): void {
    if (most === 0) return;
    const kernel = parquetKernel();
    this.levels.sized(encodeIntegers(kernel, "writeRuns", kernel.copyIn(levels), levels.length, bitsOf(most)));
  }
}
