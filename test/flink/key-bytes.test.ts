import fc from "fast-check";
import { expect, test } from "vitest";
import { keysEqual } from "../../dist/data/keys.js";
import { writeKey } from "../../dist/flink/stage/key-bytes.js";
import { ByteWriter } from "../../dist/util/byte-writer.js";

function bytesOf(key: unknown): string {
  const out = new ByteWriter();
  writeKey(key, out);
  return out.take().toString("hex");
}

// A change here would leave the state in users' savepoints under keys that nothing asks for.
test.for<[unknown, string]>([
  ["ab", "0406026162"],
  ["é", "070702000000c3a9"],
  ["x".repeat(49), `360731000000${"78".repeat(49)}`],
  [1n, "050401000000"],
  [0.5, "0905000000000000e03f"],
  [true, "020300"],
  [new Date(0), "090c0000000000000000"],
  [["a"], "080a01000000060161"],
])("the bytes of %s never change", ([key, bytes]) => {
  expect(bytesOf(key)).toBe(bytes);
});

test("keys have the same bytes if and only if they are equal", () => {
  const leaves = [
    0,
    -0,
    0n,
    1,
    1n,
    "1",
    2n ** 60n,
    2n ** 60n + 1n,
    true,
    new Date(1),
    "x".repeat(200),
    "x".repeat(201),
  ];
  const { key } = fc.letrec((self) => ({
    key: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom<unknown>(...leaves),
      fc.array(self("key"), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom("a", "b"), self("key")),
    ),
  }));
  const keys = [...fc.sample(key, { seed: 1, numRuns: 300 }), { a: 1, b: 0 }, { b: 0n, a: 1 }];
  const bytes = keys.map(bytesOf);
  const wrong = keys.flatMap((a, i) =>
    keys.filter((b, j) => keysEqual(a, b) !== (bytes[i] === bytes[j])).map((b) => [a, b]),
  );
  expect(wrong.slice(0, 3)).toEqual([]);
  expect(bytesOf(null)).not.toBe(bytesOf(null));
});
