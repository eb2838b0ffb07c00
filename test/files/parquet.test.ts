import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { csvSource, Environment, jsonSink, parquetSource } from "watersmeet";
import { z } from "zod";
import { join } from "../cli/in-process.js";
import { tempFile } from "../support/folder.js";
import { readAll } from "./read.js";

const urlOf = (name: string) => new URL(`parquet/${name}.parquet`, import.meta.url);
const [types, groups, empty] = ["types", "groups", "empty"].map((name) => readFileSync(urlOf(name)));
const SEMI = "--key id --time time --between 0..0 --type semi";

test("the command gives every type digit for digit", async () => {
  const { stdout } = await join(`a.parquet no-ending ${SEMI}`, { "a.parquet": types, "no-ending": types });
  expect(stdout).toBe(
    '{"id":9007199254740993,"u64":18446744073709551615,"u32":4294967295,"small":-0.05,"medium":12345678901234.5670,' +
      '"large":-1234567890123456789012345678.0123456789,"single":0.1,"nan":"NaN",' +
      '"time":"2024-03-04T10:00:00.123456Z","local":"2024-03-04T10:00:00.123456789",' +
      '"early":"1969-12-31T23:59:59.999999","day":"2024-02-29","clock":"10:00:00.500000",' +
      '"span":{"months":1,"days":2,"milliseconds":3000},"uuid":"00112233-4455-6677-8899-aabbccddeeff",' +
      '"bytes":"/wA=","json":{"n":9007199254740993},"__proto__":"水 \\"x\\"","nothing":null,' +
      '"nested":{"ids":[9007199254740993,null],"prices":[[1.10],[]]},"structs":[{"a":1}],"map":{"__proto__":1.50}}\n',
  );
});

test("the library gives bigints, and decimals as text", async () => {
  expect((await readAll(parquetSource(urlOf("types")))).records).toMatchObject([
    { id: 9007199254740993n, small: "-0.05", nested: { ids: [9007199254740993n, null], prices: [["1.10"], []] } },
  ]);
});

test("reads every row group in order, through a schema", async () => {
  const schema = z.object({ id: z.enum(["k0", "k1"]), amount: z.coerce.number() });
  const { records, letters } = await readAll(parquetSource(urlOf("groups"), { schema }));
  const all = Array.from({ length: 5000 }, (_, row) => ({ id: `k${row % 3}`, amount: row % 7 }));
  expect(records).toEqual(all.filter(({ id }) => id !== "k2"));
  expect(letters.at(-1)).toMatchObject({ line: 4998 });
});

test("a timestamp that is not adjusted to UTC has no zone", async () => {
  const files = { "in/1.parquet": groups, "in/2.parquet": empty, "r.csv": "id,time\nk0,2024-03-03T18:00:00Z\n" };
  expect((await join(`in r.csv ${SEMI}`, files)).stderr).toContain("--time-zone");
  const { rows } = await join(`in/*.parquet r.csv ${SEMI} --time-zone Asia/Shanghai`, files);
  expect(rows).toHaveLength(301);
  expect(rows[0].time).toBe("2024-03-04T02:00:00");
});

test("reads INT96 timestamps to the nanosecond, and refuses a VARIANT column", async () => {
  expect((await readAll(parquetSource(urlOf("int96")))).records).toEqual([
    { id: "a", time: "2024-03-04T10:00:00.123456789" },
    { id: "b", time: "1969-12-31T23:59:59.999999999" },
  ]);
  await expect(readAll(parquetSource(urlOf("variant")))).rejects.toThrow("a VARIANT column must be cast to JSON");
});

test("says what is wrong with a file", async () => {
  const read = (content) => readAll(parquetSource(tempFile("in.parquet", content)));
  await expect(read(groups.subarray(0, 1000))).rejects.toThrow(/as Parquet .* Check that it is whole/);
  await expect(read("")).rejects.toThrow("as Parquet");
  await expect(readAll(csvSource(urlOf("types")))).rejects.toThrow("parquetSource");
});

test("rows that go straight to jsonSink are written as their records are, with decimals as text", async () => {
  const [straight, mapped] = [tempFile("straight.jsonl", ""), tempFile("mapped.jsonl", "")];
  const env = new Environment();
  const rows = env.fromSource(parquetSource(urlOf("types")));
  rows.sinkTo(jsonSink(straight));
  rows.map((row) => row).sinkTo(jsonSink(mapped));
  await env.execute();
  expect(readFileSync(mapped, "utf8")).toMatch(/":"-?\d+\.\d+"/);
  expect(readFileSync(straight, "utf8")).toBe(readFileSync(mapped, "utf8"));
});
