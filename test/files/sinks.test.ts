import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { BadRecord, channel, csvSink, Environment, jsonSink } from "watersmeet";
import { tempFolder } from "../support/folder.js";

async function written(records: unknown[], sinkOf) {
  const path = join(tempFolder(), "new/out.csv");
  const env = new Environment();
  env.fromData(records).sinkTo(sinkOf(path));
  const { sinks } = await env.execute();
  return { text: readFileSync(path, "utf8"), counts: sinks[0].counts };
}

test("CSV quotes cells, and keeps formulas as text", async () => {
  const records = [{ a: "=1+1", b: -5, c: 'x,"y"\n', d: { e: 1n }, f: null }];
  expect(await written(records, csvSink)).toEqual({
    text: `a,b,c,d,f\n'=1+1,-5,"x,""y""\n","{""e"":1}",\n`,
    counts: { escapedFormulas: 1 },
  });
  const raw = await written(records, (path) => csvSink(path, { escapeFormulas: false, columns: ["a"] }));
  expect(raw.text).toBe("a\n=1+1\n");
});

test("numbers are written as JSON.stringify writes them, and in quotes if they have the separator", async () => {
  const edges = [0, 9, 10, 99, 100, 10 ** 9 - 1, 10 ** 9, 2 ** 31 - 1, 2 ** 31, 2 ** 31 + 1, 2 ** 53, 1e21, 0.5];
  const numbers = edges.flatMap((number) => [number, -number]);
  const lines = numbers.map((number) => `${JSON.stringify(number)}\n`).join("");
  expect((await written(numbers, jsonSink)).text).toBe(lines);
  expect((await written(numbers, csvSink)).text).toBe(lines);
  expect((await written([[-1, 1]], (path) => csvSink(path, { separator: "-" }))).text).toBe('"-1"-1\n');
});

test("JSON drops nothing", async () => {
  const { text } = await written([{ id: 2n ** 63n, set: new Set([1]), n: NaN, at: new Date(0) }], jsonSink);
  expect(text).toBe('{"id":9223372036854775808,"set":[1],"n":"NaN","at":"1970-01-01T00:00:00.000Z"}\n');
});

test.each(["out.csv", "out.csv.gz"])("a live %s is whole after each record, also as its columns grow", async (name) => {
  const folder = tempFolder();
  const bytes = () => readFileSync(join(folder, name));
  const text = () => String(name.endsWith(".gz") ? gunzipSync(bytes()) : bytes());
  const input = channel<object>();
  const env = new Environment();
  env.fromSource(input).sinkTo(csvSink(join(folder, name)));
  const done = env.execute();
  await input.send({ "=a": "=x\ny" });
  expect(text()).toBe(`'=a\n"'=x\ny"\n`);
  await input.send({ b: 2 });
  await input.send({ b: 3, c: 4 });
  expect(text()).toBe(`'=a,b,c\n"'=x\ny",,\n,2,\n,3,4\n`);
  input.close();
  expect((await done).sinks[0].counts).toEqual({ escapedFormulas: 2 });
  expect(readdirSync(folder)).toEqual([name]);
});

test("a batch job that fails leaves the old output alone", async () => {
  const folder = tempFolder({ "out.jsonl": "old" });
  const env = new Environment();
  env
    .fromData(Array(20_000).keys())
    .map((n) => (n < 19_999 ? "x".repeat(100) : JSON.parse("{")))
    .sinkTo(jsonSink(join(folder, "out.jsonl")));
  await expect(env.execute()).rejects.toThrow("failed");
  expect([readdirSync(folder), readFileSync(join(folder, "out.jsonl"), "utf8")]).toEqual([["out.jsonl"], "old"]);
});

test("a dead-letter file is private, and is appended to", async () => {
  const path = join(tempFolder(), "bad.jsonl");
  for (const record of ["one", "two"]) {
    const env = new Environment({ deadLetters: path, onNotice: () => {} });
    env.fromData([record]).forEach(() => {
      throw new BadRecord("no");
    });
    await env.execute();
  }
  expect(readFileSync(path, "utf8")).toMatch(/"one".*\n.*"two".*\n$/);
  if (process.platform !== "win32") expect(statSync(path).mode & 0o777).toBe(0o600);
});
