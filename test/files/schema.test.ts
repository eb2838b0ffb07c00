import * as v from "valibot";
import { expect, test } from "vitest";
import { csvSource, Environment, jsonSource } from "watersmeet";
import { z } from "zod";
import { tempFile } from "../support/folder.js";
import { readAll } from "./read.js";

test.each([
  ["zod", z.object({ n: z.coerce.number() })],
  ["valibot", v.object({ n: v.pipe(v.string(), v.transform(Number), v.number()) })],
  ["async zod", z.object({ n: z.coerce.number().refine(() => Promise.resolve(true)) })],
])("%s converts records, and what it refuses is set aside", async (_, schema: any) => {
  const { records, letters } = await readAll(csvSource(tempFile("in.csv", "n\n1\nmany\n3\n"), { schema }));
  expect(records).toEqual([{ n: 1 }, { n: 3 }]);
  expect(letters).toMatchObject([{ line: 3, record: { n: "many" }, reason: expect.stringContaining("schema. n: ") }]);
});

test("a job names the fields that the schema gives, and its notices quote no data", async () => {
  const schema = v.pipe(
    v.object({ at: v.number() }),
    v.transform(({ at }) => ({ time: at })),
  );
  const [notices, seen]: unknown[][] = [[], []];
  const env = new Environment({ deadLetters: () => {}, onNotice: (notice) => notices.push(notice) });
  env
    .fromSource(jsonSource(tempFile("in.jsonl", '{"at":5}\n{"at":"secret"}\n'), { schema }))
    .assignTimestampsAndWatermarks({ timestamp: "time" })
    .forEach((record) => void seen.push(record));
  expect((await env.execute()).deadLetters.count).toBe(1);
  expect(seen).toEqual([{ time: 5 }]);
  expect(JSON.stringify(notices)).not.toContain("secret");
});

test("refuses what is no validator", () => {
  expect(() => csvSource("in.csv", { schema: {} as any })).toThrow("Standard Schema");
});

test("a large batch makes its line numbers once, since a validator asks for them at every record", async () => {
  const source = csvSource(tempFile("in.csv", `n\n${"1\n".repeat(20_000)}`));
  const context: any = { partition: "", fields: [], mode: "batch", signal: new AbortController().signal };
  const sizes = [];
  for await (const batch of await source.read(context)) {
    const { lines } = batch;
    expect(batch.lines).toBe(lines);
    sizes.push(lines!.length);
  }
  expect(Math.max(...sizes)).toBeGreaterThan(10_000);
});
