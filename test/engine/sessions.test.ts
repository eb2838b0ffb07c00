import { expect, test } from "vitest";
import { type DataStream, Environment, session } from "watersmeet";
import { Random } from "./support/random.js";

const GAP_MS = 5;
const SPAN_MS = 6000;

interface Event {
  readonly id: number;
  readonly time: number;
}

/** Each session's bounds, and the ids of its lefts and its rights by time. */
function expectedSessions(sides: readonly Event[][]): unknown[] {
  const windows: { start: number; end: number }[] = [];
  for (const { time } of sides.flat().sort((a, b) => a.time - b.time)) {
    const last = windows.at(-1);
    if (last && time <= last.end) last.end = time + GAP_MS;
    else windows.push({ start: time, end: time + GAP_MS });
  }
  const sorted = sides.map((events) => events.toSorted((a, b) => a.time - b.time));
  return windows.map((window) => [
    window,
    ...sorted.map((events) =>
      events.filter(({ time }) => time >= window.start && time < window.end).map(({ id }) => id),
    ),
  ]);
}

// The few records leave hundreds of sessions open at once, and the many merge them into long ones.
test.each([500, 3000])("%d shuffled records a side of one key give their sessions in time order", async (length) => {
  const random = new Random(length);
  const sides = [0, 1].map(() => Array.from({ length }, (_, id): Event => ({ id, time: random.int(1, SPAN_MS) })));
  const env = new Environment({ mode: "streaming" });
  const [left, right] = sides.map((events): DataStream<Event> =>
    env.fromData(events).assignTimestampsAndWatermarks({ timestamp: ({ time }) => time, outOfOrderness: SPAN_MS }),
  );
  const sessions: unknown[] = [];
  left
    .coGroup(right)
    .where(() => "hot")
    .equalTo(() => "hot")
    .window(session(GAP_MS))
    .apply((lefts, rights, { window }) => [[window, lefts.map(({ id }) => id), rights.map(({ id }) => id)]])
    .forEach((row) => void sessions.push(row));
  await env.execute();
  expect(sessions).toEqual(expectedSessions(sides));
});
