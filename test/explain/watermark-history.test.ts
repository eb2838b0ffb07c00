import { expect, test } from "vitest";
import { batchOf } from "../../src/data/batch.js";
import { Substream } from "../../src/data/substream.js";
import { originOf } from "../../src/data/origin.js";
import { WatermarkHistory } from "../../src/observe/explain/watermark-history.js";

test("the history forgets partitions that closed long ago, and no open one", () => {
  const history = new WatermarkHistory();
  const node = { outOfOrdernessMs: 0 };
  const last = 20_000;
  const [staysOpen, closesLate] = [new Substream([]), new Substream([])];
  const substreams = new Map([
    [0, staysOpen],
    [1, closesLate],
    [last - 1000, closesLate],
  ]);
  for (let time = 0; time <= last; time++) {
    const substream = substreams.get(time) ?? new Substream([]);
    const columns = { values: [time], times: Float64Array.of(time), origins: Float64Array.of(originOf(0, time)) };
    history.add(node, batchOf({ substream, watermarkMs: time - 1, idle: false }, columns));
    substream.closed = time > 1;
  }
  const moverAt = (time) => history.find([{ node, lagMs: 1 }], time - 1, originOf(1, 0))?.timeMs;
  expect([0, 2, last - 1000, last].map(moverAt)).toEqual([0, undefined, last - 1000, last]);
});
