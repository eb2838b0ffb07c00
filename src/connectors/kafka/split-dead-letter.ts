import { createHash } from "node:crypto";
import { WatersmeetError } from "../../util/errors.js";
import type { DeadLetter } from "../../contracts/dead-letter.js";
import { toJsonOrDescription } from "../../util/json.js";
import type { Outgoing } from "./encoding.js";

/** For the batch's head, the key, and the JSON around the base64. */
const WRAPPING_BYTES = 256;

/** Splits a dead letter that its topic would refuse into messages that fit. They share a key, and so stay in order. */
export function* splitDeadLetter(
  deadLetter: DeadLetter,
  maxBatchBytes: number,
  timestamp: number,
): Generator<Outgoing> {
  const bytes = Buffer.from(toJsonOrDescription(deadLetter));
  const key = Buffer.from(createHash("sha256").update(bytes).digest("hex").slice(0, 32));
  const partBytes = Math.floor((maxBatchBytes - WRAPPING_BYTES) / 4) * 3;
  if (partBytes <= 0)
    throw new WatersmeetError("No dead letter fits in its topic. Raise the topic's max.message.bytes.");
  const parts = Math.ceil(bytes.length / partBytes);
  for (let part = 1; part <= parts; part++) {
    const base64 = bytes.toString("base64", (part - 1) * partBytes, part * partBytes);
    const value = Buffer.from(JSON.stringify({ kind: "part", part, parts, base64 }));
    yield { key, value, headers: [], timestamp };
  }
}
