import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parquetMetadata, snappyUncompress } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import { readRleBitPackedHybrid } from "hyparquet/src/encoding.js";
import { decompressZstd } from "hyparquet-compressors";
import { expect, test } from "vitest";
import { HybridDecoder } from "../../dist/formats/parquet/hybrid-decoder.js";
import { compressSnappy, decompressWith } from "../../dist/kernels/codec-kernel.js";
import { parquetKernel } from "../../dist/kernels/parquet-kernel.js";
import { tempFolder } from "../support/folder.js";
import { query } from "./duckdb.js";

const SEED = 14;

/** The compressed pages of a file that DuckDB writes, with values from noise to one repeated byte. */
async function pagesOf(options: string, rows: number): Promise<{ body: Buffer; length: number }[]> {
  const path = join(tempFolder(), "pages.parquet");
  const columns = `i, hash(i) a, md5(i::text) b, repeat('x', 40) || i // 3 c, hash(i) % 7 d, i / 8 e, 0 f, repeat(chr(97 + (hash(i) % 3)::int), (hash(i) % 90)::int) g`;
  await query(`copy (select ${columns} from range(${rows}) r(i)) to '${path}' (${options}, dictionary_size_limit 1)`);
  const file = new Uint8Array(readFileSync(path));
  return parquetMetadata(file.buffer).row_groups[0].columns.map(({ meta_data: chunk }) => {
    const reader = { view: new DataView(file.buffer), offset: Number(chunk!.data_page_offset) };
    const header = parquetHeader(reader);
    return {
      body: Buffer.from(file.buffer, reader.offset, header.compressed_page_size),
      length: header.uncompressed_page_size,
    };
  });
}

function unsnappied(body: Uint8Array, length: number): Uint8Array {
  const out = new Uint8Array(length);
  snappyUncompress(body, out);
  return out;
}

const CODECS = [
  ["Snappy", "compression snappy", unsnappied],
  ["Zstd", "compression zstd, compression_level -3", (body: Uint8Array) => decompressZstd(body)],
  ["Zstd", "compression zstd, compression_level 3", (body: Uint8Array) => decompressZstd(body)],
  ["Zstd", "compression zstd, compression_level 17", (body: Uint8Array) => decompressZstd(body)],
] as const;

test.each(CODECS)("%s gives what another decoder gives (%s)", async (codec, options, oracle) => {
  for (const rows of [1, 9, 100, 1500, 12_000]) {
    for (const { body, length } of await pagesOf(options, rows)) {
      expect(decompressWith(codec, body, length)!.equals(oracle(body, length))).toBe(true);
      expect(decompressWith(codec, body, length - 1)).toBeUndefined();
    }
  }
});

test.each(CODECS)("%s refuses damage in words, or stays within its room (%s)", async (codec, options, oracle) => {
  const pages = await pagesOf(options, 400);
  const damage = fc.tuple(fc.nat(pages.length - 1), fc.oneof(fc.nat(80), fc.nat()), fc.nat(255), fc.boolean());
  for (const [page, at, byte, isCut] of fc.sample(damage, { seed: SEED, numRuns: 5000, unbiased: true })) {
    const { body, length } = pages[page];
    const damaged = Buffer.from(isCut ? body.subarray(0, at % body.length) : body);
    damaged[at % body.length] = byte;
    let outcome: number | string;
    try {
      outcome = decompressWith(codec, damaged, length)?.length ?? 0;
    } catch (error) {
      outcome = (error as Error).message;
    }
    expect(outcome === "its compressed data is damaged" || Number(outcome) <= length - Number(isCut)).toBe(true);
  }
  for (const { body, length } of pages)
    expect(decompressWith(codec, body, length)!.equals(oracle(body, length))).toBe(true);
});

test("another decoder reads our Snappy", () => {
  const repeated = fc.tuple(fc.uint8Array({ minLength: 1, maxLength: 300, size: "max" }), fc.nat(600));
  for (const parts of fc.sample(fc.array(repeated), { seed: SEED, numRuns: 150 })) {
    const bytes = Buffer.concat(
      parts.map(([part, times]) => Buffer.alloc(Math.ceil((part.length * times ** 2) / 600), part)),
    );
    expect(bytes.equals(unsnappied(Uint8Array.from(compressSnappy(bytes)), bytes.length))).toBe(true);
  }
});

test("another decoder reads our runs, and ours reads them in any pieces", () => {
  const runs = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.constant(1), fc.nat(40))), { maxLength: 700, size: "max" });
  for (const [given, bits, piece] of fc.sample(
    fc.tuple(runs, fc.integer({ min: 1, max: 24 }), fc.integer({ min: 1, max: 900 })),
    { seed: SEED, numRuns: 150 },
  )) {
    const values = Int32Array.from(given.flatMap(([value, length]) => new Array(length).fill(value % 2 ** bits)));
    const kernel = parquetKernel();
    const [from, out] = [kernel.copyIn(values), kernel.allocate(5 * values.length)];
    const bytes = Uint8Array.from(kernel.bytes.subarray(out, kernel.run.writeRuns(from, values.length, bits, out)));
    const theirs = new Int32Array(values.length);
    readRleBitPackedHybrid({ view: new DataView(bytes.buffer), offset: 0 }, bits, theirs, bytes.length);
    const decoder = new HybridDecoder(Buffer.from(bytes), bits);
    const ours = new Int32Array(values.length);
    for (let at = 0; at < ours.length; at += piece) ours.set(decoder.read(Math.min(piece, ours.length - at)), at);
    expect([theirs.join(), ours.join()]).toEqual([values.join(), values.join()]);
    expect(() => decoder.read(8)).toThrow("damaged");
  }
});
