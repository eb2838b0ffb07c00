import { parse } from "csv-parse/sync";
import { expect, test, vi } from "vitest";
import { JsonShape } from "../../dist/formats/json/json-shape.js";
import { Random } from "../engine/support/random.js";
import { join } from "./in-process.js";

// prettier-ignore
const VALUES = [
  '"a"', '""', '"null"', '"é水"', '"a,b"', '"a\\tb"', '"a\\"b"', '"\\\\"', '"=1"', '" a"', '"a}"', '"\\":{"', "1", "-1.5", "1e3",
  "null", "true", "[]", '[1, "]", {"a":1}]',
];
const SHAPES = [
  '"a":?,"b":?',
  '"b":?,"a":?',
  '"a" : ? , "b":? ',
  '"a": ?,"b":?',
  '"a":{"x":?,"y":{"":?}},"c":?',
  '"a.x":?,"a":{"x":?}',
  '"a":?,"b":?,"a":?',
  '"a":{},"b":?,"a":?',
  '"a":{},"b":?',
  '"\\u0061":?,"q\\":":?',
  '"a":?',
  '"a":?,"b":?,"c":?',
];

test.each(["csv", "tsv"])(
  "rows of a known shape give the same %s as those that are flattened as text",
  async (format) => {
    const random = new Random(format.charCodeAt(0));
    const lines = Array.from({ length: 3000 }, (_, id) => {
      const shape = SHAPES[(Math.floor(id / 150) + random.pick([0, 0, 0, 1, 5])) % SHAPES.length];
      const members = shape.replaceAll("?", () => (random.chance(0.02) ? '{"z":1}' : random.pick(VALUES)));
      return `{"id":${id},"time":1709546400000,${members}}\n`;
    });
    const line = `in.jsonl in.jsonl --key id --time time --between 0..0 --out out.${format} --ledger ledger.json`;
    const finds = vi.spyOn(JsonShape.prototype, "fits");
    const byShape = await join(line, { "in.jsonl": lines.join("") });
    expect(finds.mock.results.filter(({ value }) => value).length).toBeGreaterThan(3000);
    finds.mockReturnValue(false);
    const asText = await join(line, { "in.jsonl": lines.join("") });
    finds.mockRestore();
    const [rows, expected] = [byShape, asText].map((outcome) => outcome.text(`out.${format}`).split("\n"));
    expect(rows.find((row, at) => row !== expected[at])).toBeUndefined();
    expect(parse(rows.join("\n"), { delimiter: format === "csv" ? "," : "\t" })).toHaveLength(3001);
    expect(byShape.text("ledger.json")).toBe(asText.text("ledger.json"));
  },
);
