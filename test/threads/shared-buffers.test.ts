import { expect, test } from "vitest";
import { SharedBuffers } from "../../src/transport/shared-buffers.js";

test("a buffer is used again only once it is back", () => {
  const buffers = new SharedBuffers();
  const lend = (number: number) => buffers.lend(number, new Uint8Array(100_000).fill(number));
  const [first, second] = [lend(1), lend(2)];
  buffers.takeBack(2);
  const third = lend(3);
  expect([third.buffer === second.buffer, first[99_999], third[99_999]]).toEqual([true, 1, 3]);
});

test("a huge envelope leaves no buffer behind", () => {
  expect(new SharedBuffers().lend(1, new Uint8Array(2 ** 22)).buffer).toBeInstanceOf(ArrayBuffer);
});
