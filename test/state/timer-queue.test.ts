import { expect, test } from "vitest";
import { IntList } from "../../src/util/growable.js";
import { TimerQueue } from "../../src/state/timer-queue.js";
import { Timers } from "../../src/state/timers.js";
import { Random } from "../engine/support/random.js";

const STARTS = [-8.64e15, -(2 ** 30) - 50, -50, 2 ** 35 - 50, 1.7e12, 8e15];

function popEach(queue: TimerQueue, limit: number) {
  const popped: number[][] = [];
  for (let item; (item = queue.pop(limit)) !== undefined;) popped.push([queue.poppedMs, item]);
  return popped;
}

test.each(STARTS.flatMap((start) => [3, 2000, 2 ** 38].map((spread) => [start, spread])))(
  "from %d, with timers up to %d ms ahead, it equals a sorted list",
  (start, spread) => {
    const random = new Random(spread + STARTS.indexOf(start));
    const queue = new TimerQueue();
    const model: [due: number, item: number][] = [];
    let [limit, items] = [start, 0];
    for (let round = 0; round < 150; round++) {
      const length = random.pick([0, 1, 5, 150]);
      const dues = Float64Array.from({ length }, () => limit + random.int(1, spread));
      const added = Int32Array.from({ length }, () => items++);
      dues.forEach((dueMs, at) => model.push([dueMs, added[at]]));
      if (random.chance(0.5)) queue.addAll(dues, added, length);
      else dues.forEach((dueMs, at) => queue.add(dueMs, added[at]));
      model.sort(([a], [b]) => a - b);
      expect(queue.notBeforeMs).toBeLessThanOrEqual(model[0]?.[0] ?? Infinity);
      expect(queue.earliestMs((item) => item % 2 === 1)).toBe(
        model.find(([, item]) => item % 2 === 1)?.[0] ?? Infinity,
      );
      limit = round === 149 ? Number.MAX_VALUE : limit + random.int(0, spread / 3);
      const due = model.splice(0, model.filter(([dueMs]) => dueMs <= limit).length);
      const way = random.pick(["pop", "drain"]);
      if (way === "drain") {
        const drained = new IntList();
        queue.drain(limit, drained, 0);
        expect(drained.items.slice(0, drained.length).sort()).toEqual(Int32Array.from(due, ([, item]) => item).sort());
      } else expect(popEach(queue, limit).join(" ")).toBe(due.join(" "));
      expect([queue.size, queue.notBeforeMs > limit]).toEqual([model.length, true]);
    }
  },
);

test("a timer in the past is due at once, and keeps its own time", () => {
  const queue = new Timers<string>();
  queue.add(1000, "first");
  queue.add(2000, "last");
  expect(queue.pop(1500)).toBe("first");
  queue.add(7, "past");
  expect([queue.notBeforeMs, queue.pop(1500), queue.poppedMs, queue.pop(1500)]).toEqual([7, "past", 7, undefined]);
});

test("a drain leaves no more than it may, and takes nothing that is not due", () => {
  const random = new Random(1);
  const queue = new TimerQueue();
  const dues: number[] = [];
  const gone = new IntList();
  let mostLeft = 0;
  for (let limit = 1_700_000_000_000; dues.length < 60_000; limit += 50) {
    for (let count = 0; count < 300; count++) {
      dues.push(limit + random.int(1, 5000));
      queue.add(dues.at(-1)!, dues.length - 1);
    }
    const from = gone.length;
    queue.drain(limit, gone, 2000);
    expect(gone.items.subarray(from, gone.length).every((item) => dues[item] <= limit)).toBe(true);
    mostLeft = Math.max(mostLeft, dues.filter((dueMs) => dueMs <= limit).length - gone.length);
  }
  expect([mostLeft > 0, mostLeft <= 2000]).toEqual([true, true]);
  queue.drain(Number.MAX_VALUE, gone, 2000);
  expect([gone.length, new Set(gone.items.subarray(0, gone.length)).size]).toEqual([dues.length, dues.length]);
});
