import fc from "fast-check";
import { expect, test } from "vitest";
import type { DataType } from "../../dist/data/data-type.js";
import { TEXT_BYTES, textWriterOf } from "../../dist/formats/columnar/fixed-text.js";

const RUNS = { seed: 13, numRuns: 2000 };

function textOf(type: DataType, values: ArrayBufferView): string {
  const out = Buffer.alloc(TEXT_BYTES);
  return out.toString("latin1", 0, textWriterOf(type)(new DataView(values.buffer), 0, out));
}

const int64s = fc.tuple(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(0n, 63n)).map(([n, shift]) => n >> shift);

test("a double has the text that JavaScript gives it", () => {
  const rounded = fc.tuple(int64s, fc.nat(6)).map(([digits, scale]) => Number(`${digits}e-${scale}`));
  for (const value of fc.sample(fc.oneof(fc.double(), rounded), RUNS)) {
    expect(textOf({ kind: "float", bits: 64 }, Float64Array.of(value))).toBe(String(value));
  }
});

test("a decimal has every digit", () => {
  for (const [value, scale] of fc.sample(fc.tuple(int64s, fc.nat(20)), RUNS)) {
    const text = textOf({ kind: "decimal", precision: 38, scale }, BigInt64Array.of(value, value >> 63n));
    expect(text).toMatch(new RegExp(`^-?(?:0|[1-9]\\d*)${scale > 0 ? `\\.\\d{${scale}}` : ""}$`));
    expect(BigInt(text.replace(".", ""))).toBe(value);
  }
});

test("a timestamp has every nanosecond", () => {
  for (const value of fc.sample(int64s, RUNS)) {
    const [whole, fraction = "0"] = textOf({ kind: "timestamp", unit: "ns" }, BigInt64Array.of(value)).split(".");
    expect(BigInt(Date.parse(`${whole}Z`)) * 1_000_000n + BigInt(fraction)).toBe(value);
  }
});
