// Typed rows that the kernels must leave to the slow way, or that once went wrong on the fast one.
import { readFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import * as arrow from "apache-arrow";
import { expect, test, vi } from "vitest";
import { arrowSink, arrowSource, Environment, parquetSource } from "watersmeet";
import { ColumnBuilder } from "../../dist/formats/columnar/column-data.js";
import { TypedSide } from "../../dist/formats/columnar/typed-side.js";
import { isWellFormed } from "../../dist/formats/columnar/well-formed.js";
import { decompressHadoopLz4 } from "../../dist/kernels/lz4.js";
import { ByteWriter, viewOf } from "../../dist/util/byte-writer.js";
import { join } from "../cli/in-process.js";
import { tempFolder } from "../support/folder.js";
import { columnsOf, query } from "./duckdb.js";
import { readAll } from "./read.js";

const ON = "--key id --time t --time-unit ms --between 0..0s";

test("a side that no result has still gives its columns", async () => {
  const out = joinPath(tempFolder(), "out.parquet");
  await join(`l.csv r.csv ${ON} --type left --select right.* --out ${out}`, {
    "l.csv": "id,t\n2,0\n",
    "r.csv": "id,t,x\n1,0,a\n",
  });
  expect(await columnsOf(out)).toEqual(["right.id VARCHAR", "right.t VARCHAR", "right.x VARCHAR"]);
});

test("many results that share one long value are not gathered at once", async () => {
  const [left, right, out] = ["l.parquet", "r.parquet", "out.parquet"].map((name) => joinPath(tempFolder(), name));
  await query(
    `copy (select 1 id, 0 t from range(100)) to '${left}'; copy (select 1 id, 0 t, repeat('x', 200000) s) to '${right}'`,
  );
  const gathers = vi.spyOn(TypedSide.prototype, "gather");
  await join(`${left} ${right} ${ON} --select s=right.s --out ${out}`);
  expect(Math.max(0, ...gathers.mock.contexts.map((side: any) => side.size))).toBeLessThan(50);
  gathers.mockRestore();
  expect(await query(`select count(*)::int, min(length(s))::int from '${out}'`)).toEqual([[100, 200_000]]);
});

test("a dictionary that is too large for the kernel gives the same strings", async () => {
  const path = joinPath(tempFolder(), "in.parquet");
  await query(
    `copy (select repeat((i % 600 + 1000)::text, 2000) s from range(6000) r(i)) to '${path}' (string_dictionary_page_size_limit 100000000, dictionary_size_limit 1000)`,
  );
  expect(await query(`select encodings like '%DICTIONARY%' from parquet_metadata('${path}')`)).toEqual([[true]]);
  const { records } = await readAll(parquetSource(path));
  expect(records.filter(({ s }: any, at) => s === String((at % 600) + 1000).repeat(2000))).toHaveLength(6000);
});

test("the length of the next string does not complete a character that was cut", () => {
  const builder = new ColumnBuilder(0, 2, new ByteWriter());
  for (const bytes of [Buffer.of(0x61, 0xc3), Buffer.alloc(0x82, "b")]) builder.add(viewOf(bytes), 0, bytes.length);
  expect(isWellFormed({ kind: "string" }, builder.finish())).toBe(false);
});

test("a dictionary's string keeps a byte order mark at its start", async () => {
  const path = joinPath(tempFolder(), "out.arrow");
  const s = arrow.vectorFromArray(["\ufeffa", "a"], new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32()));
  const env = new Environment();
  env.fromSource(arrowSource(new arrow.Table({ s }))).sinkTo(arrowSink(path));
  await env.execute();
  expect(readFileSync(path).includes("\ufeffaa")).toBe(true);
});

test("Parquet's LZ4 is read with Hadoop's lengths and without them", () => {
  const block = Buffer.from([0x30, ...Buffer.from("abc")]);
  const framed = Buffer.from([0, 0, 0, 3, 0, 0, 0, 4, ...block]);
  expect([decompressHadoopLz4(Buffer.concat([framed, framed]), 6), decompressHadoopLz4(block, 3)].map(String)).toEqual([
    "abcabc",
    "abc",
  ]);
});
