// Flink compares keys as bytes, so keys that are equal by value must have the same ones. Savepoints hold them.
import { createHash, randomBytes } from "node:crypto";
import { types } from "node:util";
import { canonicalKey } from "../../data/keys.js";
import { writeValue } from "../../storage/values.js";
import { ByteWriter } from "../../util/byte-writer.js";
import { isPlainObject } from "../../util/plain-data.js";

/** Item.java says why a key has these bounds. */
const SHORTEST = 2;
const LONGEST = 100;
// No value starts with either.
const DIGEST = 254;
const UNIQUE = 255;

const NONCE = randomBytes(8);
let uniqueKeys = 0;
const scratch = new ByteWriter();

/**
 * Writes a byte for the length, and the key. A null key gets bytes that no other has.
 * Returns false if reading them as a value would not give the key as the user's function did.
 */
export function writeKey(key: unknown, out: ByteWriter): boolean {
  const start = out.length;
  out.byte(0);
  const spelt = typeof key === "string" || key === null ? key : canonicalKey(key);
  let isExact = key !== null && spelt === key;
  if (key === null) {
    out.byte(UNIQUE);
    out.raw(NONCE);
    out.float64(uniqueKeys++);
  } else writeValue(spelt, out, "key");
  if (out.length - start - 1 < SHORTEST) out.byte(0);
  if (out.length - start - 1 > LONGEST) {
    writeValue(spelt, scratch, "key");
    out.length = start + 1;
    out.byte(DIGEST);
    out.raw(createHash("sha256").update(scratch.take()).digest());
    isExact = false;
  }
  const end = out.length;
  out.length = start;
  out.byte(end - start - 1);
  out.length = end;
  return isExact;
}

/** A key of the same type that tells nothing of the record. */
export function sampleOf(key: unknown): unknown {
  if (Array.isArray(key)) return key.map(sampleOf);
  if (isPlainObject(key)) return Object.fromEntries(Object.entries(key).map(([name, part]) => [name, sampleOf(part)]));
  if (types.isDate(key)) return new Date(0);
  return typeof key === "string" ? "text" : typeof key === "boolean" ? true : 0;
}
