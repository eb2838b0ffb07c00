import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { join } from "./in-process.js";

const SAME_TIME = "--between 0..0";
const RIGHT = "id,time\n42,1709546400\n";

test.each([
  ["titles and other spelling", "l.csv", "Orders\nfrom;Ann\n\n ID ;Time;x\n42;2024-03-04 10:00;1\n", ""],
  ["a typed table", "l.txt", "id | time\n42 | 2024/03/04 10:00\n", ""],
  ["a number in JSON", "l.jsonl", '{"id":42,"time":1709546400000}', ""],
  ["an escaped JSON key", "l.log", '{"i\\u0064":"4\\u0032","time":"2024-03-04T10:00Z"}', ""],
  ["a gzipped array", "l.json.gz", gzipSync('[{"id":42,"time":1709546400.0}]'), ""],
  ["nested fields", "l.jsonl", '{"a":{"id":42,"at":1709546400}}', " --left-key a.id --left-time a.at"],
  ["no header", "l.csv", "42:1709546400", " --left-columns id,time --left-separator :"],
  ["tabs by name", "l.csv", "id\ttime\n42\t1709546400", " --left-separator tab"],
  ["GBK", "l.csv", Buffer.from("\xcb\xae,time\n42,1709546400", "latin1"), " --left-encoding gbk --left-key 水"],
  ["a format and a zone", "l.csv", "id,time\n42,4.3.24 18", " --left-time-zone +08:00 --left-time-format d.M.yy' 'H"],
])("joins %s", async (_, name, content, flags) => {
  const [line, ...format] = flags.split(/ (?=d\.M)/);
  const run = await join(
    `${name} r.csv --key id --time time ${SAME_TIME}${line}`,
    { [name]: content, "r.csv": RIGHT },
    ...format,
  );
  expect([run.status, run.rows.map((row) => row.right.id)]).toEqual([0, ["42"]]);
});

test("values pass through as they were read, and 64-bit ids stay apart", async () => {
  const left = '{"id":9007199254740993,"time":1709546400,"__proto__":1.10,"d":0.12345678901234567890123}';
  const right = 'id,time,n,n\n9007199254740992,1709546400,,\n9007199254740993,1709546400,007,"a""\\\n"\n';
  const { stdout } = await join(`l r --key id --time time ${SAME_TIME}`, { l: left, r: right });
  expect(stdout).toBe(
    `{"left":${left},"right":{"id":"9007199254740993","time":"1709546400","n":"007","n_2":"a\\"\\\\\\n"}}\n`,
  );
});

test("a composite key with an empty or null part matches nothing", async () => {
  const rows = "a,b,t\nx,y,1709546400\nx,,1709546400\nx,NA,1709546400\nxy,z,1709546400\n";
  const files = { l: rows, r: rows.replace("xy,z", "x,yz") };
  const run = await join(`l r --key a,b --time t ${SAME_TIME} --null NA --type anti`, files);
  expect(new Set(run.rows.map((row) => row.b))).toEqual(new Set(["", null, "z"]));
});

test.each(["batch", "streaming"])("a folder of a thousand files of mixed formats, in %s mode", async (mode) => {
  const files = Array.from({ length: 1000 }, (_, n) => [`in/${n}`, n % 2 ? RIGHT : '{"id":42,"time":1709546400}']);
  const flags = `--key id --time time ${SAME_TIME} --mode ${mode} --out-of-orderness 0`;
  expect((await join(`in r ${flags}`, { ...Object.fromEntries(files), r: RIGHT })).rows).toHaveLength(1000);
});

const NEVER = "1970-01-01T00:00:00Z";
const TIMES = ["2024-03-04T10:00:00Z", NEVER];

test.each([
  ["in.csv", "t", `id,t\n${TIMES.map((t, id) => `${id},${t}\n`).join("")}`],
  ["in.jsonl", "t", TIMES.map((t, id) => `${JSON.stringify({ id, t })}\n`).join("")],
  ["in.jsonl", "u.t", TIMES.map((t, id) => `${JSON.stringify({ id, u: { t } })}\n`).join("")],
])("a time that is the --null text is missing, in %s under %s", async (file, time, content) => {
  const line = `${file} ${file} --key id --time ${time} --between 0..0 --null ${NEVER} --dead-letters dead.jsonl`;
  const { rows, status, text } = await join(line, { [file]: content });
  expect([rows.length, status]).toEqual([1, 3]);
  expect(text("dead.jsonl")).toContain("The timestamp is missing.");
});

test("nested numbers serve as key and time", async () => {
  const files = { "l.jsonl": '{"u":{"id":7,"t":1709546400000}}\n', "r.csv": "id,t\n7,2024-03-04T10:00:00Z\n" };
  const flags = "--left-key u.id --left-time u.t --right-key id --right-time t --between 0..0";
  const { rows } = await join(`l.jsonl r.csv ${flags} --select left.u.id,right.id`, files);
  expect(rows).toEqual([{ "left.u.id": 7, "right.id": "7" }]);
});
