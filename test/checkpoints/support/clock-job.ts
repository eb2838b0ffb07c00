// The job of the stored checkpoint "clock-library". It has every kind of processing-time state, and must stay as it is.
import { csvSource, defineJob, jsonSink, jsonSource, session, tumbling } from "watersmeet";

export default defineJob(
  (env, [follows]) => {
    const follow = follows === "follow";
    const time = "processing";
    const left = env.fromSource(csvSource("left.csv", { follow }));
    const right = env.fromSource(jsonSource<any>("right.jsonl", { follow }));
    // Which hour a later row falls in depends on when the test runs.
    const early = left.filter(({ n }) => Number(n) < 20);
    const steps = {
      hour: early
        .join(right)
        .where("key")
        .equalTo("key")
        .window(tumbling("1h", { time }))
        .leftOuter()
        .apply((l, r, { window }) => `${l.n}+${r?.n} ${window.start}`),
      century: left
        .join(right)
        .where("key")
        .equalTo("key")
        .window(tumbling("36500d", { time }))
        .apply((l, r) => `${l.n}+${r.n}`),
      session: left
        .keyBy("key")
        .window(session("10m", { time }))
        .aggregate({
          createAccumulator: () => 0,
          add: ({ n }, sum) => sum + Number(n),
          merge: (a, b) => a + b,
          getResult: (sum, { key }) => `${key} ${sum}`,
        }),
      timers: left.keyBy("key").process({
        state: () => ({ seen: [] as string[] }),
        onRecord({ n }, ctx) {
          if (ctx.state.seen.push(n) > 1) return;
          ctx.setProcessingTimer(ctx.now + 60_000);
          ctx.setProcessingTimer(Date.UTC(2100, 0));
        },
        onProcessingTimer: (ctx) => [`${ctx.key} ${ctx.timestamp} ${ctx.state.seen.join()}`],
      }),
    };
    const [first, ...rest] = Object.entries(steps).map(([step, rows]) => rows.uid(step).map((row) => `${step} ${row}`));
    first.union(...rest).sinkTo(jsonSink("out.jsonl"));
  },
  { deadLetters: () => {} },
);
