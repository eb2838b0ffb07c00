// Large files are joined a key at a time. Here small ones are too, and are held to the join in time order.
import { afterEach, expect, test, vi } from "vitest";
import { Environment } from "../../dist/api/environment.js";
import { RowKeys } from "../../dist/operators/bulk/row-keys.js";
import { Random } from "../engine/support/random.js";
import { join } from "./in-process.js";

const TYPES = ["inner", "left", "right", "full", "semi", "anti"];
const START = 1_700_000_000_000;

afterEach(() => void vi.restoreAllMocks());

async function joinByKey(...args: Parameters<typeof join>) {
  const takePlan = (Environment.prototype as any).takePlan;
  const spy = vi.spyOn(Environment.prototype as any, "takePlan").mockImplementation(function (this: unknown) {
    return { ...takePlan.call(this), mayReorderKeys: true };
  });
  return join(...args).finally(() => spy.mockRestore());
}

/** Each is one key, written in all the ways that a reader must see through. */
const ODD_KEYS = ["", "NA", "é水", 'a"b', "a,b", "x".repeat(100)];

/** Equal times have no order, so without `hasTies` no time comes twice. */
function makeFiles(random: Random, rows: number, keys: number, hasTies = false) {
  const times = Array.from({ length: 2 * rows }, (_, at) => [random.next(), START + (hasTies ? at >> 2 : at)]);
  times.sort(([a], [b]) => a - b);
  const side = (name: string) => {
    return times.splice(0, random.int(rows / 2, rows)).map(([, time], at) => ({
      id: `${name}${at}`,
      a: random.chance(0.1) ? random.pick(ODD_KEYS) : String(random.int(1, keys)),
      b: random.pick(["x", "x", "x", "y", "NA"]),
      time,
    }));
  };
  const cell = (text: string) => (/[",]/.test(text) || random.chance(0.1) ? `"${text.replaceAll('"', '""')}"` : text);
  const json = (row: object) => {
    const line = JSON.stringify(row);
    return random.pick([line, line, line.replace('"x"', '"\\u0078"'), line.replace(/"a":"(\d+)"/, '"a":$1')]);
  };
  return {
    "l.csv": `id,a,b,time\n${side("L")
      .map(({ id, a, b, time }) => `${id},${cell(a)},${b},${time}\n`)
      .join("")}`,
    "r.jsonl": side("R")
      .map((row) => `${json(row)}\n`)
      .join(""),
  };
}

/** Rows without a whole key have no order among themselves. */
function byKey({ rows }: { rows: any[] }, fields: string[], hasTies: boolean) {
  const groups = new Map<string, string[]>();
  for (const row of rows) {
    const record = "left" in row ? (row.left ?? row.right) : row;
    const parts = fields.map((field) => record[field]);
    const key = parts.some((part) => part === null || part === "" || part === "NA") ? "none" : parts.join("|");
    const text = "left" in row ? `${row.left?.id} ${row.right?.id}` : row.id;
    if (!groups.get(key)?.push(text)) groups.set(key, [text]);
  }
  for (const [key, group] of groups) if (hasTies || key === "none") group.sort();
  return Object.fromEntries(groups);
}

async function expectSame(files, key: string, flags: string, hasTies = false) {
  const line = `l.csv r.jsonl --key ${key} --time time --null NA --ledger ledger.json ${flags}`;
  const [inTime, bulk] = [await join(line, files), await joinByKey(line, files)];
  expect(bulk.status, bulk.stderr).toBe(0);
  expect(byKey(bulk, key.split(","), hasTies), line).toEqual(byKey(inTime, key.split(","), hasTies));
  expect(bulk.text("ledger.json"), line).toBe(inTime.text("ledger.json"));
  return { rows: bulk.rows.length, isReordered: bulk.stdout !== inTime.stdout };
}

test.each(TYPES)("%s gives each key the same rows in the same order, and the same ledger", async (type) => {
  const outcomes = [];
  for (let seed = 0; seed < 12; seed++) {
    const random = new Random(seed * 10 + TYPES.indexOf(type));
    const hasTies = seed % 3 === 0;
    const files = makeFiles(random, 150, random.pick([1, 10, 200]), hasTies);
    const lower = random.int(-30, 20);
    const ends = random.pick(["", "", " --lower-exclusive", " --upper-exclusive"]);
    const flags = `--type ${type} --between=${lower}ms..${lower + random.pick([1, 5, 40, 300])}ms${ends}`;
    outcomes.push(await expectSame(files, random.pick(["a", "a,b"]), flags, hasTies));
  }
  expect(outcomes.filter(({ rows, isReordered }) => rows > 10 && isReordered).length).toBeGreaterThan(3);
});

test.each(["full", "semi"])("%s goes on where a full batch has stopped it within a key", async (type) => {
  const { rows } = await expectSame(makeFiles(new Random(1), 4000, 1), "a", `--type ${type} --between=-6ms..8ms`);
  expect(rows).toBeGreaterThan(1500);
});

test("one record may have more partners than a batch holds", async () => {
  const lefts = Array.from({ length: 2500 }, (_, at) => `L${at},k,${START + at}\n`).join("");
  const files = { "l.csv": `id,a,time\n${lefts}`, "r.jsonl": `{"id":"R0","a":"k","time":${START + 9000}}\n` };
  expect((await expectSame(files, "a", "--between 0..1m")).rows).toBe(2500);
});

test("keys with one hash are told apart", async () => {
  // oxlint-disable-next-line typescript/unbound-method -- It is called with its object.
  const { hashesOf } = RowKeys.prototype;
  const spy = vi.spyOn(RowKeys.prototype, "hashesOf").mockImplementation(function (this: RowKeys, ...args) {
    return hashesOf.apply(this, args).map((hash) => hash && 1 + (hash & 1));
  });
  const { rows } = await expectSame(makeFiles(new Random(2), 1500, 300), "a", "--type full --between=-50ms..50ms");
  expect([rows > 1000, spy.mock.calls.length > 0]).toEqual([true, true]);
});

test.each(["--memory-limit 50KB", "--explain 7"])("with %s it goes the usual way, in time order", async (flag) => {
  const outcome = await expectSame(makeFiles(new Random(3), 3000, 300), "a", `--between=-50ms..50ms ${flag}`);
  expect([outcome.rows > 100, outcome.isReordered]).toEqual([true, false]);
});

test.each([
  ["keys that differ in case", (at: number) => `K${at},${START + at}`, /case/],
  ["times that are an hour apart", (at: number) => `k${at},${START + at + 3_600_000}`, /1 h ahead/],
])("it gives the same hints for %s", async (_, rightLine, hint) => {
  const file = (lineOf) => `a,time\n${Array.from({ length: 9000 }, (_, at) => `${lineOf(at)}\n`).join("")}`;
  const files = { "l.csv": file((at) => `k${at},${START + at}`), "r.csv": file(rightLine) };
  const line = "l.csv r.csv --key a --time time --between=-1s..1s";
  const hashed = vi.spyOn(RowKeys.prototype, "hashed");
  const [inTime, bulk] = [await join(line, files), await joinByKey(line, files)];
  expect(hashed.mock.results.at(-1)?.value).toBeDefined();
  expect(bulk.stderr).toMatch(hint);
  expect(bulk.stderr.replace(/Done in.*/, "")).toBe(inTime.stderr.replace(/Done in.*/, ""));
});
