import { types } from "node:util";
import type { Sink } from "../../contracts/sink.js";
import { recordOf } from "../../data/chunk.js";
import { lineEncoder } from "../../formats/encoder.js";
import { toJson } from "../../util/json.js";
import { stdoutSink } from "./stdout.js";

/** As Flink prints: text as it is, and an array as a tuple. An object is one line of JSON. */
function show(value: unknown): string {
  if (Array.isArray(value)) return `(${value.map(show).join(",")})`;
  if (types.isDate(value)) return value.toJSON() ?? String(value);
  return typeof value === "object" ? toJson(value) : String(value as string);
}

export function printSink(prefix: string | undefined): Sink<unknown> {
  const lead = prefix ? `${prefix}> ` : "";
  return stdoutSink(
    "print",
    lineEncoder((value, row, out) => out.text(lead + show(recordOf(value, row)))),
  );
}
