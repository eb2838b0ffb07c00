import fc from "fast-check";
import { expect, test } from "vitest";
import type { DataType } from "../../dist/data/data-type.js";
import { TEXT_BYTES, textWriterOf } from "../../dist/formats/columnar/fixed-text.js";

const RUNS = { seed: 13, numRuns: 2000 };

function textOf(type: DataType, values: ArrayBufferView): string {
  const out = Buffer.alloc(TEXT_BYTES);
  return out.toString("latin1", 0, textWriterOf(type)(new DataView(values.buffer), 0, new DataView(out.buffer)));
}

const int64s = fc.tuple(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(0n, 63n)).map(([n, shift]) => n >> shift);

test("a double has the text that JavaScript gives it", () => {
  const rounded = fc.tuple(int64s, fc.nat(6)).map(([digits, scale]) => Number(`${digits}e-${scale}`));
  for (const value of fc.sample(fc.oneof(fc.double(), rounded), RUNS)) {
    expect(textOf({ kind: "float", bits: 64 }, Float64Array.of(value))).toBe(String(value));
  }
});

test("a double of any bits, and each power of two and of ten, has that text too", () => {
  const anyBits = fc.sample(fc.bigInt(0n, 2n ** 64n - 1n), { ...RUNS, numRuns: 20_000, unbiased: true });
  const powers = Array.from({ length: 2100 }, (_, at) => [2 ** (at - 1075), Number(`1e${(at % 640) - 325}`)]).flat();
  const values = [...new Float64Array(BigUint64Array.from(anyBits).buffer), ...powers];
  expect(
    values.filter((value) => textOf({ kind: "float", bits: 64 }, Float64Array.of(value)) !== String(value)),
  ).toEqual([]);
});

test("a 32-bit float has the fewest digits from six on that give it again", () => {
  const usual = fc.tuple(fc.integer(), fc.nat(16)).map(([digits, scale]) => Math.fround(digits / 10 ** scale));
  for (const value of fc.sample(fc.oneof(fc.float({ noNaN: true }), usual), RUNS)) {
    const shortest = [6, 7, 8, 9]
      .map((digits) => Number(value.toPrecision(digits)))
      .find((short) => Math.fround(short) === value);
    expect(textOf({ kind: "float", bits: 32 }, Float32Array.of(value))).toBe(String(shortest ?? value));
  }
});

test("an integer of any width has every digit", () => {
  for (const [value, bits, isSigned] of fc.sample(
    fc.tuple(int64s, fc.constantFrom(8, 16, 32, 64), fc.boolean()),
    RUNS,
  )) {
    const expected = isSigned ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);
    expect(textOf({ kind: "int", bits, isSigned }, BigInt64Array.of(value))).toBe(String(expected));
  }
});

test("a decimal of 256 bits has every digit, and a negative scale adds zeros", () => {
  const wide = fc.tuple(fc.bigInt(-(2n ** 255n), 2n ** 255n - 1n), fc.bigInt(0n, 255n)).map(([n, shift]) => n >> shift);
  for (const [value, zeros] of fc.sample(fc.tuple(wide, fc.nat(127)), RUNS)) {
    const words = BigInt64Array.from([0n, 64n, 128n, 192n], (shift) => value >> shift);
    expect(textOf({ kind: "decimal", precision: 76, scale: -zeros }, words)).toBe(String(value * 10n ** BigInt(zeros)));
  }
});

test("a timestamp has the text that Date gives it, and beyond its range is the stored number", () => {
  for (const value of fc.sample(int64s, RUNS)) {
    const expected = new Date(Number(value)).toJSON()?.replace(".000", "") ?? String(value);
    expect(textOf({ kind: "timestamp", unit: "ms", zone: "UTC" }, BigInt64Array.of(value))).toBe(expected);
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
