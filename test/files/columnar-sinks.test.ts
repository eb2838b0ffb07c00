import { readdirSync, readFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { fileURLToPath } from "node:url";
import * as arrow from "apache-arrow";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { arrowSink, arrowSource, Environment, parquetSink, parquetSource, type Sink, type Source } from "watersmeet";
import { join } from "../cli/in-process.js";
import { tempFolder } from "../support/folder.js";
import { bytesOf, PYARROW_RECORDS, urlOf } from "./columnar.js";
import { columnsOf, query } from "./duckdb.js";
import { readAll } from "./read.js";

async function copy(source: Source<unknown>, sink: Sink<unknown>) {
  const env = new Environment({ mode: "batch" });
  env.fromSource(source).sinkTo(sink);
  await env.execute();
}

const inBatches = (...batches: unknown[][]) => ({ bounded: true, read: () => batches.map((records) => ({ records })) });

describe.each([
  ["parquet", parquetSink, parquetSource],
  ["arrow", arrowSink, arrowSource],
])("%s", (extension, sink, source) => {
  const newPath = () => joinPath(tempFolder(), `out.${extension}`);
  const read = async (path: string) => (await readAll(source(path))).records;
  async function written(from: Source<unknown>) {
    const path = newPath();
    await copy(from, sink(path));
    return path;
  }
  const roundTrip = async (records: unknown[]) => read(await written(inBatches(records)));

  test("keeps typed values", async () => {
    expect(await read(await written(arrowSource(urlOf("pyarrow.arrow"))))).toEqual(PYARROW_RECORDS);
    for (const name of ["types.parquet", "int96.parquet", "pages-v2.parquet"]) {
      expect(await read(await written(parquetSource(urlOf(name))))).toEqual(
        (await readAll(parquetSource(urlOf(name)))).records,
      );
    }
  });

  test("keeps any values of one type", async () => {
    const row = fc.record({
      text: fc.option(fc.string({ unit: "grapheme" })),
      number: fc.oneof(fc.double(), fc.maxSafeInteger()),
      nested: fc.array(fc.option(fc.record({ flags: fc.array(fc.boolean()), n: fc.option(fc.integer()) }))),
    });
    const rows = fc.sample(row, { seed: 13, numRuns: 500 });
    expect(await roundTrip(rows)).toEqual(rows);
  });

  test("widens columns, also after the first batch, and gives the same bytes however the rows come", async () => {
    const early = Array.from({ length: 20_000 }, (_, n) => ({ n, late: null, big: 1n, user: { id: n } }));
    const last = { n: 0.5, late: "x", big: 2n ** 70n, user: { name: "Ada" }, added: new Date(0) };
    const path = await written(inBatches([...early, last]));
    const records = await read(path);
    expect(records).toHaveLength(20_001);
    expect(records[7]).toEqual({ n: 7, late: null, big: "1", user: { id: 7, name: null }, added: null });
    expect(records.at(-1)).toEqual({
      ...last,
      big: String(2n ** 70n),
      user: { id: null, name: "Ada" },
      added: "1970-01-01T00:00:00Z",
    });
    const cut = await written(inBatches(early.slice(0, 7), early.slice(7), [last]));
    expect(readFileSync(cut).equals(readFileSync(path))).toBe(true);
  });

  test.each([
    [[1, "one"], "has both int and string values"],
    [[2n ** 53n + 1n, 0.5], "has both fractions and an integer that no double holds"],
    [[10n ** 38n], "has a value beyond the range"],
    [[new Date(NaN)], "has an invalid Date"],
    [["\ud800"], "has text that is not valid Unicode"],
  ])("stops, and leaves no file, for what a column cannot hold (%#)", async (values, message) => {
    const path = newPath();
    const records = values.map((amount) => ({ amount }));
    await expect(copy(inBatches(records), sink(path))).rejects.toThrow(`the column "amount" ${message}`);
    expect(readdirSync(joinPath(path, ".."))).toEqual([]);
  });

  test("in streaming mode each row is in one part, wherever the job fails", async () => {
    const rows = Array.from({ length: 6 }, (_, n) => (n < 3 ? { n } : { n, extra: "x" }));
    for (const step of ["write", "prepare", "commit"]) {
      const [path, dir] = [newPath(), tempFolder()];
      const run = (failsAt: number) => {
        let next = 0;
        const fail = (at: string) => {
          if (at === step && next >= failsAt) throw new Error("The disk is gone.");
        };
        const env = new Environment({ mode: "streaming", checkpoints: { dir, interval: 1 }, onNotice: () => {} });
        const stream = env.fromSource({
          name: "rows",
          bounded: true,
          async *read({ position = 0 }) {
            for (next = position as number; next < rows.length;) {
              await new Promise((resolve) => setTimeout(resolve, 5));
              yield { records: [rows[next++]], position: next };
            }
          },
        });
        // This sink commits before the other, and that one prepares before the next.
        stream.sinkTo({ name: "before", write: () => {}, commit: () => fail("commit") });
        stream.sinkTo(sink(path));
        stream.sinkTo({ name: "after", write: () => fail("write"), prepare: () => fail("prepare") });
        return env.execute();
      };
      await expect(run(4)).rejects.toThrow("The disk is gone.");
      await run(Infinity);
      expect((await read(path)).map((row) => ({ ...row, extra: row.extra ?? undefined }))).toEqual(rows);
      expect(readdirSync(path).filter((name) => !/^part-\d{8}\.\w+$/.test(name))).toEqual([]);
    }
  });
});

test("DuckDB finds the same types and values in our Parquet as in its own", async () => {
  const [original, path] = [fileURLToPath(urlOf("types.parquet")), joinPath(tempFolder(), "out.parquet")];
  await copy(parquetSource(original), parquetSink(path));
  expect(await columnsOf(path)).toEqual(await columnsOf(original));
  expect(await query(`from '${path}'`)).toEqual(await query(`from '${original}'`));
});

test("zones, units and dictionaries pass through Parquet to Arrow", async () => {
  const [parquet, path] = ["out.parquet", "out.arrow"].map((name) => joinPath(tempFolder(), name));
  await copy(parquetSource(urlOf("pyarrow.parquet")), parquetSink(parquet));
  await copy(parquetSource(parquet), arrowSink(path));
  expect(arrow.tableFromIPC(readFileSync(path)).schema.fields.map(String)).toEqual(
    expect.arrayContaining([
      "id: Dictionary<Int32, Utf8>",
      "time: Timestamp<NANOSECOND, Europe/Berlin>",
      "i8: Int8",
      "half: Float16",
      "took: Duration<MICROSECOND>",
    ]),
  );
});

test.each([
  ["with rows", "a"],
  ["without rows", "z"],
])("the command writes pairs %s as typed columns", async (_, id) => {
  const out = joinPath(tempFolder(), "out.parquet");
  const files = { "l.csv": `id,time,n\n${id},2024-03-04 10:00:00,007\n`, "r.parquet": bytesOf("int96.parquet") };
  await join(`l.csv r.parquet --key id --time time --tumbling 1h --out ${out}`, files);
  expect(await columnsOf(out)).toEqual([
    "left.id VARCHAR",
    "left.time VARCHAR",
    "left.n VARCHAR",
    "right.id VARCHAR",
    "right.time TIMESTAMP_NS",
    "window.start TIMESTAMP WITH TIME ZONE",
    "window.end TIMESTAMP WITH TIME ZONE",
  ]);
  const rows = await query(`select "left.n", "right.time", epoch("window.end") from '${out}'`);
  expect(rows).toEqual(id === "a" ? [["007", "2024-03-04 10:00:00.123456789", 1709550000]] : []);
});
