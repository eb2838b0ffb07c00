// With this many records, keys are swept and windows grouped in pieces, and an inner join's records go in bulk.
import { expect, test } from "vitest";
import { tumbling } from "watersmeet";
import { Random } from "./support/random.js";
import { at, type Event, pair, twoInputs } from "./support/timeline.js";

function events(seed: number, count: number, spanMs: number): Event[] {
  const random = new Random(seed);
  return Array.from({ length: count }, (_, index) =>
    at(`k${random.int(0, count)}-`, Math.floor((index * spanMs) / count)),
  );
}

function pairsOf(lefts: Event[], rights: Event[], meet: (left: Event, right: Event) => boolean, keepsLeft = false) {
  const byKey = new Map<string, Event[]>();
  for (const right of rights) byKey.set(right.key, [...(byKey.get(right.key) ?? []), right]);
  const rows = lefts.flatMap((left) => {
    const partners = (byKey.get(left.key) ?? []).filter((right) => meet(left, right));
    return partners.length === 0 && keepsLeft ? [pair(left, null)] : partners.map((right) => pair(left, right));
  });
  return rows.sort().join();
}

async function sendInTurns({ left, right }: ReturnType<typeof twoInputs>, lefts: Event[], rights: Event[]) {
  for (let from = 0; from < lefts.length; from += 1000) {
    await left.send(...lefts.slice(from, from + 1000));
    await right.send(...rights.slice(from, from + 1000));
  }
}

test("a large window gives every pair, and every left record without one", async () => {
  const inputs = twoInputs();
  const rows = inputs.job.collect(inputs.windowed(tumbling(1000)).leftOuter().apply(pair));
  const [lefts, rights] = [1, 2].map((seed) => events(seed, 40_000, 2000));
  await sendInTurns(inputs, lefts, rights);
  await inputs.job.finish();
  const meet = (left: Event, right: Event) => left.time < 1000 === right.time < 1000;
  expect(rows.toSorted().join() === pairsOf(lefts, rights, meet, true)).toBe(true);
});

test("records that stay past their time meet nothing, and leave the ledger of a quiet job", async () => {
  const inputs = twoInputs();
  const rows = inputs.job.collect(inputs.interval(-9000, 9000).apply(pair));
  const [lefts, rights] = [3, 4].map((seed) => events(seed, 30_000, 30_000));
  await sendInTurns(inputs, lefts, rights);
  const held = () => inputs.job.ledger().joins[0].left.held;
  const heldAtFirst = held();
  await inputs.job.advanceClock("1s");
  const meet = (left: Event, right: Event) => Math.abs(left.time - right.time) <= 9000;
  expect(rows.toSorted().join() === pairsOf(lefts, rights, meet)).toBe(true);
  const matched = new Set(rows.map((row) => row.split(" ")[0]));
  const waiting = lefts.filter(({ key, time }) => time + 9000 >= 29_998 && !matched.has(key + time));
  expect([heldAtFirst > waiting.length, held()]).toEqual([true, waiting.length]);
});
