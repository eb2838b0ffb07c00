import fc from "fast-check";
import lz4 from "lz4js";
import { expect, test } from "vitest";
import { decompressLz4Frame } from "../../dist/kernels/lz4.js";

/** Repeats of short and long pieces give every kind of match, and random bytes give stored blocks. */
const plainBytes = fc
  .array(fc.tuple(fc.uint8Array({ minLength: 1, maxLength: 400, size: "max" }), fc.nat(40), fc.nat(700)), {
    maxLength: 12,
  })
  .map((runs) =>
    Buffer.concat(
      runs.map(([piece, period, length]) => (period ? Buffer.alloc(length, piece.subarray(0, period)) : piece)),
    ),
  );
const frameOf = (plain: Buffer) => Buffer.from(lz4.compress(plain));

test("gives back what another encoder was given, also in several blocks", () => {
  fc.assert(fc.property(plainBytes, (plain) => decompressLz4Frame(frameOf(plain)).equals(plain)));
  const large = Buffer.alloc(9 * 2 ** 20, "a line that repeats itself\n");
  expect(decompressLz4Frame(frameOf(large)).equals(large)).toBe(true);
});

test.each([
  ["a match before the start", [0x10, 65, 2, 0, 0x00]],
  ["a match at distance 0", [0x10, 65, 0, 0, 0x00]],
  ["literals past the end", [0xf0, 255, 255, 65]],
  ["a match at the end", [0x10, 65, 1, 0]],
  ["more output than a block may have", [0x1f, 65, 1, 0, ...new Array<number>(300).fill(255), 0, 0x00]],
])("refuses a block with %s", (_, block) => {
  const size = Buffer.from(Int32Array.of(block.length).buffer);
  const frame = Buffer.concat([Buffer.from("04224d18604082", "hex"), size, Buffer.from(block), Buffer.alloc(4)]);
  expect(() => decompressLz4Frame(frame)).toThrow("damaged");
});
