import { expect, test } from "vitest";
import { batchOf } from "../../src/data/batch.js";
import { Substream } from "../../src/data/substream.js";
import { emptySideLedger } from "../../src/data/ledger.js";
import { NONE } from "../../src/util/growable.js";
import { HeldRecords, listOf } from "../../src/state/held-records.js";
import { Timeline } from "../../src/state/timeline.js";
import { Random } from "../engine/support/random.js";

// The model counts in ticks, of which a millisecond has four.
const rangeOf = (from: number, to: number) => ({
  fromMs: from >> 2,
  fromNanos: from & 3,
  toMs: to >> 2,
  toNanos: to & 3,
});

test.each([0, 3, 100, 5000])("with %d ticks of disorder it equals sorted arrays", (disorder) => {
  const random = new Random(disorder);
  const held = new HeldRecords([emptySideLedger(), emptySideLedger()]);
  const timeline = new Timeline(held);
  const progress = { substream: new Substream([]), watermarkMs: 0, idle: false };
  const models = new Map([1, 2, 500].map((keyId) => [keyId, [] as { slot: number; time: number }[]]));
  let longest = 0;
  for (let step = 0; step < 6000; step++) {
    const keyId = random.pick([1, 1, 1, 1, 2, 500]);
    const [list, model] = [listOf(keyId, 0), models.get(keyId)!];
    const time = (step >> 4) - random.int(0, disorder);
    const after = model.findLastIndex((entry) => entry.time <= time) + 1;
    const removed: number[] = [];
    if (random.chance(0.02)) {
      const from = time - random.int(0, 3 + disorder / 30);
      const start = model.findLastIndex((entry) => entry.time < from) + 1;
      timeline.removeWithin(list, rangeOf(from, time), (slot) => removed.push(slot));
      expect(removed).toEqual(model.splice(start, after - start).map(({ slot }) => slot));
    } else if (model.length > 0 && random.chance(step % 2000 < 1300 ? 0.1 : 0.9)) {
      removed.push(timeline.removeFirst(list));
      expect(removed[0]).toBe(model.shift()!.slot);
    } else {
      const batch = batchOf(progress, {
        values: [step],
        times: Float64Array.of(time >> 2),
        nanos: Int32Array.of(time & 3),
      });
      held.takeIn(batch, Int32Array.of(keyId));
      const slot = held.keep(batch, 0);
      timeline.insert(slot);
      model.splice(after, 0, { slot, time });
    }
    for (const slot of removed) held.release(slot);
    held.recycle();
    longest = Math.max(longest, model.length);

    const probe =
      (random.pick([...model.slice(0, 1), model[random.int(0, model.length)]])?.time ?? time) + random.int(-1, 1);
    expect(timeline.lastUpTo(list, probe >> 2, probe & 3)).toBe(
      model.findLast((entry) => entry.time <= probe)?.slot ?? NONE,
    );
    expect(timeline.firstFrom(list, probe >> 2, probe & 3)).toBe(
      model.find((entry) => entry.time >= probe)?.slot ?? NONE,
    );
  }
  for (const [keyId, model] of models) {
    const slots: number[] = [];
    for (let slot = timeline.first(listOf(keyId, 0)); slot !== NONE; slot = timeline.next(slot)) slots.push(slot);
    expect(slots).toEqual(model.map(({ slot }) => slot));
  }
  expect(longest).toBeGreaterThan(100);
});
