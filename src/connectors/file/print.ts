import { types } from "node:util";
import type { Sink } from "../../contracts/sink.js";
import { recordOf } from "../../data/chunk.js";
import { lineEncoder } from "../../formats/encoder.js";
import { toJson } from "../../util/json.js";
import { stdoutSink } from "./stdout.js";
import { described } from "../described.js";

/** As Flink prints: text as it is, and an array as a tuple. An object is one line of JSON. */
function show(value: unknown): string {
  if (Array.isArray(value)) return `(${value.map(show).join(",")})`;
  if (types.isDate(value)) return value.toJSON() ?? String(value);
  return typeof value === "object" ? toJson(value) : String(value as string);
}

/** The sink of `print`: one line on standard output for each record, after `prefix> ` if there is one. */
export function printSink<T = unknown>(prefix?: string): Sink<T> {
  const lead = prefix ? `${prefix}> ` : "";
  const encoder = lineEncoder((value, row, out) => out.text(lead + show(recordOf(value, row))));
  return described(stdoutSink("print", encoder), "printSink", [prefix]);
}
