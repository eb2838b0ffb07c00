// Small joins, written as text.
import { type DataStream, Environment, type EnvironmentOptions, session, sliding, tumbling } from "watersmeet";
import { TestJob } from "watersmeet/testing";

export interface Row {
  key: any;
  time: number;
}
export type Join = (left: DataStream<Row>, right: DataStream<Row>) => any;

const windowed = (window) => (left: DataStream<Row>, right: DataStream<Row>) =>
  left.join(right).where("key").equalTo("key").window(window);
export const inTumbling = (size: number, options?): Join => windowed(tumbling(size, options));
export const inSliding = (size: number, slide: number): Join => windowed(sliding(size, slide));
export const inSessions = (gap: number): Join => windowed(session(gap));
export const between =
  (lower, upper): Join =>
  (left, right) =>
    left.keyBy("key").intervalJoin(right.keyBy("key")).between(lower, upper);
export const asof =
  (within?: number): Join =>
  (left, right) => {
    const join = left.keyBy("key").asofJoin(right.keyBy("key"));
    return within === undefined ? join : join.within(within);
  };
export const anti =
  (join: Join): Join =>
  (left, right) =>
    join(left, right).anti();

const resultsOf = (joined: any): DataStream<unknown> => joined.apply?.(() => 1) ?? joined;

/** Feeds a live job arrivals such as "L a 5; R a 3", in that order. "_" in a key is a space, and "-" is no key. */
export async function play(join: Join, arrivals: string, options: EnvironmentOptions = {}, outOfOrderness = [0, 0]) {
  const job = new TestJob({ explain: "a", onVerdict: () => {}, ...options });
  const inputs = ["left", "right"].map((name) => job.input<Row>(name));
  const [left, right] = inputs.map(({ stream }, side) =>
    stream.assignTimestampsAndWatermarks({ timestamp: "time", outOfOrderness: outOfOrderness[side] }),
  );
  job.collect(resultsOf(join(left, right)));
  for (const [side, key, time] of arrivals.split("; ").map((arrival) => arrival.split(" "))) {
    await inputs[side === "L" ? 0 : 1].send({ key: key === "-" ? null : key.replaceAll("_", " "), time: Number(time) });
  }
  return Object.assign(job, { inputs });
}

/** Runs a join over two arrays to its end. */
export async function run(join: Join, sides: Row[][], options: EnvironmentOptions = {}, outOfOrderness: any = 0) {
  const env = new Environment({ deadLetters: () => {}, onVerdict: () => {}, ...options });
  const [left, right] = sides.map((rows) =>
    env.fromData(rows).assignTimestampsAndWatermarks({
      timestamp: { field: "time", unit: "ms" } as any,
      outOfOrderness,
      maxClockSkew: Infinity,
    }),
  );
  resultsOf(join(left, right)).forEach(() => {});
  await env.execute();
  return env;
}

export const rows = (length: number, row: (index: number) => Row) => Array.from({ length }, (_, index) => row(index));
