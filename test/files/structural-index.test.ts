// Large pieces are marked by WebAssembly, and small ones are read a byte at a time. Both must read alike.
import { expect, test } from "vitest";
import { StructuralIndex } from "../../dist/formats/text/structural-index.js";
import { Random } from "../engine/support/random.js";
import { csv, json, readPieces } from "./pieces.js";

test.each([16_384, 65_537, 200_003])(
  "in %d bytes, it finds the next structural character from every place",
  (length) => {
    const random = new Random(length);
    const structure = new StructuralIndex([44, 34, 200, 255], 11);
    const isStop = (byte: number) => [44, 34, 200, 255].includes(byte) || byte < 11;
    const bytes = Buffer.alloc(length, "a");
    for (let at = 0; at < length; at += random.pick([1, 1, 3, 31, 100])) bytes[at] = random.int(0, 255);
    bytes[length - 1] = 10;
    const wrong = structure.whileIndexed(bytes, () => {
      // Only the bitmap now shows where the structural characters were.
      const marked = Buffer.from(bytes);
      bytes.fill("a", 0, length - 1);
      const places = [];
      for (let at = length - 1, next = at; at >= 0; at--) {
        if (isStop(marked[at])) next = at;
        if (structure.next(bytes, at) !== next) places.push(at);
      }
      return places;
    });
    expect(wrong).toEqual([]);
  },
);

const CELLS = ["", "a", "é水", "=1", "x".repeat(70), '"a,b"', '"a""b"', '"two\nlines"', 'a"b', '"a"b', "a\rb", " a "];
const VALUES = ['""', '"é水"', `"${"x".repeat(70)}"`, '"a\\"b"', '"\\\\"', '"\t"', '"open', "1.5", '{"k":["a"]}'];

test.each([
  [
    "CSV",
    csv({ rows: { fields: ["b"], quotes: true } }),
    "a,b\n",
    (random) => `${random.pick(CELLS)},${random.pick(CELLS)}`,
  ],
  [
    "JSON Lines",
    json({ fields: ["k"] }),
    '{"k":1}\n',
    (random) => `{"k":${random.pick(VALUES)},"v":${random.pick(VALUES)}}`,
  ],
])("%s gives the same in one large piece as in small ones", (_, reader, start, lineOf) => {
  const random = new Random(1);
  const lines = Array.from({ length: 5000 }, () => lineOf(random) + random.pick(["\n", "\r\n"]));
  const bytes = Buffer.from(start + lines.join(""));
  const small = Array.from({ length: Math.ceil(bytes.length / 1000) }, (_, at) =>
    bytes.subarray(at * 1000, at * 1000 + 1000),
  );
  const whole = readPieces(reader, [bytes]);
  expect(Math.min(whole.records.length, whole.rejected.length)).toBeGreaterThan(100);
  expect(JSON.stringify(whole)).toBe(JSON.stringify(readPieces(reader, small)));
});
