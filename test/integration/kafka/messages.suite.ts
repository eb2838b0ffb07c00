import { expect, test } from "vitest";
import { kafkaSource } from "watersmeet/kafka";
import { z } from "zod";
import { eventually, kafka, numbered, range, readAll } from "./drive.js";

const whole = (topic, options = {}) => kafkaSource({ brokers: kafka.brokers, topic, stopAtEnd: true, ...options });

test("JSON keeps its digits, and what cannot be read is set aside whole", async () => {
  const topic = await kafka.topics.create();
  await kafka.topics.produce(topic, [
    { value: '{"id":9007199254740993,"name":"é\ufffd"}' },
    { value: "{secret", key: "k", headers: { from: "me" }, timestamp: 5 },
    { value: Buffer.from([0x22, 0xff, 0x22]) },
    { value: null, key: "gone" },
    { value: "" },
    { value: "7" },
  ]);
  const { records, offsets, rejected } = await readAll(whole(topic));
  expect(records).toEqual([{ id: 9007199254740993n, name: "é\ufffd" }, 7]);
  expect(offsets).toEqual([0, 5]);
  expect(rejected).toMatchObject([
    {
      offset: 1,
      reason: "The message is not valid JSON.",
      record: { key: "k", value: "{secret", headers: [["from", "me"]], timestamp: 5 },
    },
    { offset: 2, reason: "The message is not valid UTF-8.", record: { value: { base64: "Iv8i" } } },
    { offset: 3, reason: "The message is a tombstone: it has no value.", record: { key: "gone", value: null } },
    { offset: 4, record: { value: "" } },
  ]);
  expect((await readAll(whole(topic, { format: "text" }))).records.slice(1)).toEqual(["{secret", "", "7"]);
  const checked = whole(topic, { schema: z.number() });
  expect((await readAll(checked)).records).toEqual([7]);
  expect(checked.lag()).toEqual(new Map([["0", 0]]));
});

test.each([
  ["plain lines", ['{"a":1}', '{"a":"é"}\n', "[1]", "null", "{broken"]],
  ["line breaks and spaces", ['{\n  "a": 1\r\n}', ' {"a":2} ', '"x"\n\n', "1\n2", '"a\nb"', " ", "\n"]],
])("each message of %s is the one record that JSON.parse gives, or is set aside", async (_, values) => {
  const topic = await kafka.topics.create();
  await kafka.topics.produce(
    topic,
    values.map((value) => ({ value })),
  );
  const { records, offsets, rejected } = await readAll(whole(topic));
  const parsed = values.map((value) => {
    try {
      return { record: JSON.parse(value) };
    } catch {
      return { value };
    }
  });
  const read = [];
  for (const [at, offset] of offsets.entries()) read[offset] = { record: records[at] };
  for (const { offset, record } of rejected) read[offset] = { value: record.value };
  expect(read).toEqual(parsed);
});

test("decode sees the whole message, and its errors stay out of the reason", async () => {
  const topic = await kafka.topics.create();
  await kafka.topics.produce(topic, [
    { value: "a", key: "k", headers: { h: "1" }, timestamp: 1_700_000_000_000 },
    { value: null, timestamp: 3 },
    { value: "secret" },
  ]);
  const decode = (message) => {
    if (String(message.value) === "secret") throw new Error("cannot read secret");
    return message;
  };
  const { records, rejected } = await readAll(whole(topic, { decode }));
  const [key, value, one] = ["k", "a", "1"].map((text) => Buffer.from(text));
  expect(records).toEqual([
    { key, value, headers: [["h", one]], timestamp: 1_700_000_000_000, partition: 0, offset: 0 },
    { key: null, value: null, headers: [], timestamp: 3, partition: 0, offset: 1 },
  ]);
  expect(rejected).toMatchObject([
    { reason: "The decode function threw on the message.", detail: "cannot read secret" },
  ]);
});

test("the broker's time wins where the topic asks for it", async () => {
  const topic = await kafka.topics.create(1, { "message.timestamp.type": "LogAppendTime" });
  const before = Date.now();
  await kafka.topics.produce(topic, [{ value: "", timestamp: 1 }]);
  const { records } = await readAll(whole(topic, { decode: ({ timestamp }) => timestamp }));
  expect(records[0]).toBeGreaterThanOrEqual(before);
});

test.each(["uncompressed", "gzip", "snappy", "lz4", "zstd"])("reads what the broker stored %s", async (codec) => {
  const topic = await kafka.topics.create(1, { "compression.type": codec });
  const values = range(0, 3000).map((n) => `${n}`.padEnd(500, "x"));
  await kafka.topics.produce(
    topic,
    values.map((value) => ({ value })),
  );
  expect((await readAll(whole(topic, { format: "text" }))).records).toEqual(values);
});

test("skips aborted transactions, also where the abort lies beyond the fetch", async () => {
  const topic = await kafka.topics.create();
  const [aborted, committed] = [await kafka.topics.begin(), await kafka.topics.begin()];
  for (const n of range(0, 4)) {
    await aborted.send(topic, [{ value: "9".repeat(700_000) }]);
    await committed.send(topic, numbered([2 * n]));
    await kafka.topics.produce(topic, numbered([2 * n + 1]));
  }
  const reading = readAll(whole(topic));
  await aborted.end("abort");
  await committed.end("commit");
  expect(await reading).toMatchObject({ records: range(0, 8), rejected: [] });
});

test("reads across the gaps of a compacted topic", async () => {
  const compacted = { "cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0" };
  const topic = await kafka.topics.create(1, compacted);
  for (const [n, keys] of ["abca", "b", "ad", "e"].entries()) {
    await kafka.topics.produce(
      topic,
      keys.split("").map((key) => ({ key, value: key + n })),
    );
  }
  await eventually(async () => {
    const read = await readAll(whole(topic, { format: "text" }));
    expect(read).toMatchObject({ records: ["c0", "b1", "a2", "d2", "e3"], offsets: [2, 4, 5, 6, 7] });
  });
});
