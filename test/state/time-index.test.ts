import { expect, test } from "vitest";
import { NONE } from "../../src/util/growable.js";
import { TimeIndex } from "../../src/state/time-index.js";
import { Random } from "../engine/support/random.js";

// The model counts in ticks, of which a millisecond has 256, so that one millisecond spans several pages.
function newIndex() {
  const ticks = new Int32Array(10_001);
  const times = new Float64Array(ticks.length);
  const index = new TimeIndex({ times, nanosIn: (slot) => ticks[slot] & 255 });
  const insert = (slot: number, time: number) => {
    [ticks[slot], times[slot]] = [time, time >> 8];
    return index.insert(slot);
  };
  return { index, insert };
}

const orders = {
  rising: (step) => step,
  falling: (step) => -step,
  "tied over many pages": (step, random) => random.int(0, 3) + (step >> 10),
  shuffled: (step, random) => step - random.int(0, 3000),
};

test.each(Object.keys(orders))("with times that are %s it equals a sorted array", (order) => {
  const random = new Random(order.length);
  const { index, insert } = newIndex();
  const model: { slot: number; time: number }[] = [];
  const after = (time) => model.findLastIndex((entry) => entry.time <= time) + 1;
  const [given, wanted]: number[][] = [[], []];
  let largest = 0;
  for (let slot = 1; slot < 8000; slot++) {
    const time = orders[order](slot, random);
    given.push(insert(slot, time));
    wanted.push(model[after(time) - 1]?.slot ?? NONE);
    model.splice(after(time), 0, { slot, time });
    largest = Math.max(largest, model.length);

    const someTime = model[random.int(0, model.length - 1)].time;
    const last = someTime + random.int(0, 300);
    const [from, to] = [after(someTime - 1), after(last)];
    if (random.chance(0.002) && to - from < model.length) {
      index.removeWithin({ fromMs: someTime >> 8, fromNanos: someTime & 255, toMs: last >> 8, toNanos: last & 255 });
      model.splice(from, to - from);
    }
    while (model.length > 1 && random.chance(slot % 4000 < 2500 ? 0.1 : 0.7)) {
      index.removeFirst();
      model.shift();
    }

    const probe = someTime + random.int(-1, 1);
    given.push(index.lastUpTo(probe >> 8, probe & 255), index.size);
    wanted.push(model[after(probe) - 1]?.slot ?? NONE, model.length);
  }
  expect(given).toEqual(wanted);
  expect(largest).toBeGreaterThan(500);
});

test("it is sparse once a burst has gone, though some records stay", () => {
  const { index, insert } = newIndex();
  for (let slot = 1; slot <= 10_000; slot++) insert(slot, slot);
  const sparseAt = (size) => {
    while (index.size > size) index.removeFirst();
    return index.isSparse;
  };
  expect([10_000, 2000, 500].map(sparseAt)).toEqual([false, false, true]);
});
