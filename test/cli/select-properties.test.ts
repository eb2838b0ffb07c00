import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { join } from "./in-process.js";

const text = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'ab1,;"\n -=\\é水'.split(""), "😀"), maxLength: 4 }),
  fc.constantFrom("NA", "NB", "-1.5", "=1"),
);
const value = fc.oneof(text, fc.integer(), fc.constantFrom(null, true, 1.5, [1, "x"]));
const sample = (item) => fc.sample(fc.tuple(item, item), { seed: 1, numRuns: 600 });

const quoted = (cell, always) => (always || /[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
const texts = sample(text);
const values = sample(value);
const files = {
  "in.csv": `id,time,a,b\n${texts.map((cells, id) => `${id},1709546400000,${cells.map((cell) => quoted(cell, id % 3 === 0)).join(",")}\n`).join("")}`,
  "in.jsonl": values
    .map(
      ([a, b], id) => `{"b":0,"id":${id},"time":1709546400000, "a" : ${JSON.stringify(a)},"b":${JSON.stringify(b)}}\n`,
    )
    .join(""),
};

async function selected(input, select, ...flags) {
  const line = `${input} ${input} --key id --time time --between 0..0 --null NA --select ${select}`;
  const { stdout, status } = await join(line, files, ...flags);
  expect(status).toBe(0);
  return stdout;
}

test.each([
  ["in.csv", texts.map((cells) => cells.map((cell) => (cell === "NA" ? null : cell)))],
  ["in.jsonl", values],
])("fields of %s keep their values as JSON", async (input, expected) => {
  const lines = (await selected(input, "id=left.id,a=left.a,b=right.b,again=left.a")).trimEnd().split("\n");
  const rows = lines.map((line) => JSON.parse(line)).sort((x, y) => x.id - y.id);
  expect(rows.map(({ a, b, again }) => [a, b, again])).toEqual(expected.map(([a, b]) => [a, b, a]));
});

test.each(["in.csv", "in.jsonl"])("fields of %s give the same CSV cells as their whole side", async (input) => {
  const cells = async (select) =>
    parse<object>(await selected(input, select, "--out-format", "csv"), { columns: true });
  const fields = await cells("left.id,left.time,left.a,left.b");
  expect(fields).toHaveLength(600);
  expect(fields).toEqual(await cells("left.*"));
});
