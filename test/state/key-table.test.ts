import { expect, test } from "vitest";
import { hashKey } from "../../src/data/keys.js";
import { KeyTable } from "../../src/state/key-table.js";
import { Random } from "../engine/support/random.js";

test.each<[string, (number: number) => unknown, (key: unknown) => number]>([
  ["short text", (number) => `k${number}`, hashKey],
  ["long text", (number) => `a rather long key ${number}`, hashKey],
  ["composite keys", (number) => [number % 7, { number }], hashKey],
  ["colliding hashes", (number) => number, (key) => Math.imul((key as number) >> 3, 0x9e3779b1)],
])("with %s, a key keeps its id while it has state, and ids are used again", (_, keyOf, hashOf) => {
  const random = new Random(1);
  /** By id, the number of the key that has state there, or null for a missing key. */
  const held = new Map<number, number | null>();
  const table = new KeyTable((live) => (held.forEach((_, id) => (live[id] = 1)), held.size));
  for (let round = 0; round < 60; round++) {
    const numbers = Array.from({ length: random.pick([1, 500, 1024]) }, () =>
      random.chance(0.05) ? null : round * 500 + random.int(0, 3000),
    );
    const keys = numbers.map((number) => (number === null ? null : keyOf(number)));
    table.lookUp({
      keys,
      hashes: Int32Array.from(keys, (key) => (key === null ? 0 : hashOf(key))),
      keyWords: new Int32Array(),
      keyOffsets: new Int32Array(),
    });
    const idsByNumber = new Map([...held].map(([id, number]) => [number, id]));
    const wrong = numbers.filter((number, index) => {
      const id = table.ids[index];
      const isRight =
        number !== null && idsByNumber.has(number) ? id === idsByNumber.get(number) : id > 0 && !held.has(id);
      held.set(id, number);
      idsByNumber.set(number, id);
      return !isRight || JSON.stringify(table.keyOf(id)) !== JSON.stringify(keys[index]);
    });
    expect(wrong).toEqual([]);
    for (const id of held.keys()) if (random.chance(0.3)) held.delete(id);
    expect(table.countLive()).toBe(held.size);
  }
  expect(table.capacity).toBeLessThan(8000);
});
