// sourceFor, sinkFor, and the check that no output is an input.
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  asText,
  csvSink,
  csvSource,
  Environment,
  type EnvironmentOptions,
  jsonSink,
  type Sink,
  sinkFor,
  sourceFor,
} from "watersmeet";
import { tempFile, tempFolder } from "../support/folder.js";

const CSV = "id,time\n,1\n7,1\n";

test.for(["a.tsv", "a.jsonl.gz", "a.parquet", "a.arrow"])("%s is written and read again by its name", async (name) => {
  const folder = tempFolder({ "in.csv": "id,note\n007,x\n" });
  for (const [from, to] of [
    ["in.csv", name],
    [name, "out.csv"],
  ]) {
    const env = new Environment();
    env.fromSource(sourceFor(join(folder, from))).sinkTo(sinkFor(join(folder, to)));
    await env.execute();
  }
  expect(readFileSync(join(folder, "out.csv"), "utf8")).toBe("id,note\n007,x\n");
});

test.for([
  ["CSV", "a.txt", CSV, ["7"]],
  ["JSON", "a.csv", '{"id":"","time":1}\n{"id":7,"time":1}\n', ["", "7"]],
] as const)(
  "the content shows that a file is %s, and so whether an empty key matches after a map",
  async ([, name, text, keys]) => {
    const env = new Environment();
    const byId = env
      .fromSource(sourceFor(tempFile(name, text)))
      .map((row) => ({ ...row }))
      .assignTimestampsAndWatermarks({ timestamp: () => 1 })
      .keyBy(asText("id"));
    const found: string[] = [];
    byId
      .asofJoin(byId)
      .apply((_left, _right, { key }) => key)
      .forEach((key) => found.push(key));
    await env.execute();
    expect(found).toEqual(keys);
  },
);

test("a table cannot go to standard output", () => {
  expect(() => sinkFor("-", { format: "parquet" })).toThrow("Give a path.");
});

type Outputs = (at: (name: string) => string) => [Sink<unknown>, EnvironmentOptions?];

test.for<[string, string, Outputs]>([
  ["is also an input", "in/a.csv", (at) => [csvSink(at("in/a.csv"))]],
  ["is also an input", "in/*.csv", (at) => [jsonSink(at("link"))]],
  ["is also in an input folder", "in", (at) => [sinkFor(at("in/new.parquet"))]],
  ["dead-letter target", "in/a.csv", (at) => [jsonSink(at("out")), { deadLetters: at("link") }]],
  ["a sink's output", "in/a.csv", (at) => [jsonSink(at("out")), { deadLetters: jsonSink(at("out")) }]],
  ["The report", "in/a.csv", (at) => [jsonSink(at("out")), { otherOutputs: { "The report": at("link") } }]],
  ["is also an input", "in/a.csv", (at) => [{ location: { kind: "file", path: at("link") }, write() {} }]],
])("a job is refused before it writes: %s (%s)", async ([message, input, outputs]) => {
  const folder = tempFolder({ "in/a.csv": CSV, out: "earlier" });
  const at = (name: string) => join(folder, name);
  symlinkSync(at("in/a.csv"), at("link"));
  const [sink, options] = outputs(at);
  const env = new Environment({ mode: "streaming", ...options });
  env.fromSource(csvSource(at(input))).sinkTo(sink);
  await expect(env.execute()).rejects.toThrow(message);
  expect([readFileSync(at("in/a.csv"), "utf8"), readFileSync(at("out"), "utf8")]).toEqual([CSV, "earlier"]);
  expect(env.outcome()).toBe("failed");
});

test("a job resumes only with the signature that it had, and then knows that it has finished", async () => {
  const folder = tempFolder({ "a.csv": CSV });
  const run = async (region: string) => {
    const env = new Environment({ checkpoints: { dir: join(folder, "c"), signature: { region } }, onNotice() {} });
    env.fromSource(sourceFor(join(folder, "a.csv"))).sinkTo(sinkFor(join(folder, "out.csv")));
    await env.execute();
    return env.outcome();
  };
  expect([await run("north"), await run("north")]).toEqual(["finished", "alreadyFinished"]);
  await expect(run("south")).rejects.toThrow('its region was "north"');
});
