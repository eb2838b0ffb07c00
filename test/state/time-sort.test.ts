import { expect, test } from "vitest";
import { sortRange, sortUpTo, TimedItems } from "../../src/operators/sort/time-sort.js";
import { Random } from "../engine/support/random.js";

const SPREADS: Record<string, (random: Random) => number> = {
  "one time": () => 5,
  "few times": (random) => random.int(-3, 3),
  "a day": (random) => 1.7e12 + random.int(0, 86_400_000),
  "all that a date can be": (random) => random.pick([-8.64e15, 8.64e15 - 9]) + random.int(0, 9),
  "clusters within clusters": (random) => Math.floor(2 ** (random.next() * 52)),
};

function listOf(times: number[]) {
  const list = new TimedItems(times.length + 3);
  list.times.set(times);
  list.items.set([...times.keys()]);
  return list;
}

const entriesOf = ({ times, items }: TimedItems, length: number) =>
  Array.from({ length }, (_, at) => `${times[at]} ${items[at]}`).join();

test.each(Object.keys(SPREADS))("over %s it equals a stable sort", (spread) => {
  const random = new Random(spread.length);
  for (const length of [1, 2, 48, 49, 700, 20_000]) {
    const times = Array.from({ length }, () => SPREADS[spread](random));
    const entries = times.map((time, item) => [time, item]);
    const sorted = entries.toSorted(([a], [b]) => a - b);
    const text = (list: number[][]) => list.map((entry) => entry.join(" ")).join();
    const list = listOf(times);
    sortRange(list, 0, length);
    expect(entriesOf(list, length) === text(sorted)).toBe(true);
    for (const limit of [Infinity, random.pick(times), random.pick(times) - 1, sorted[0][0] - 1]) {
      const target = new TimedItems(length);
      const due = sorted.filter(([time]) => time <= limit);
      expect(sortUpTo(limit, listOf(times), length, target)).toBe(due.length);
      expect(entriesOf(target, length) === text([...due, ...entries.filter(([time]) => time > limit)])).toBe(true);
    }
  }
});
