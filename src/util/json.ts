// JSON that keeps every digit.
import { inspect, types } from "node:util";
import { isSafeNumber } from "lossless-json";
import { ByteWriter } from "./byte-writer.js";
import { UsageError } from "./errors.js";

/** The method of a record that is JSON already, and goes out as it is. */
export const JSON_TEXT = Symbol("JSON text");

// Sixteen digits are the fewest that a double can get wrong. An exponent of three digits can leave its range.
const MAY_LOSE_DIGITS = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+e[+-]?\d{3})/i;
const INTEGER = /^-?\d+$/;

/** The index after the string that opens at `at`. */
function endOfString(text: string, at: number): number {
  for (let close = text.indexOf('"', at + 1); close >= 0; close = text.indexOf('"', close + 1)) {
    let backslashes = 0;
    while (text[close - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return close + 1;
  }
  return text.length;
}

/** The index of the comma or bracket that ends the value at `at`, in text that is valid JSON. */
function endOfValue(text: string, at: number): number {
  for (let depth = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at) - 1;
    else if (character === "{" || character === "[") depth++;
    else if (character === "}" || character === "]" ? depth-- === 0 : character === "," && depth === 0) break;
  }
  return at;
}

/** Changes the parts of valid JSON that lie between its strings. */
function mapOutsideStrings(text: string, change: (part: string) => string): string {
  let changed = "";
  for (let at = 0; at < text.length;) {
    const quote = text.indexOf('"', at);
    const stringStart = quote < 0 ? text.length : quote;
    const stringEnd = quote < 0 ? text.length : endOfString(text, quote);
    changed += change(text.slice(at, stringStart)) + text.slice(stringStart, stringEnd);
    at = stringEnd;
  }
  return changed;
}

function quotedIfInexact(digits: string): string {
  return (INTEGER.test(digits) ? Number.isSafeInteger(Number(digits)) : isSafeNumber(digits)) ? digits : `"${digits}"`;
}

/** `exact` is the same value as `rounded`, but has its inexact numbers as text. The integers among those become bigints. */
function withBigints(exact: unknown, rounded: unknown): unknown {
  if (typeof exact === "string") return typeof rounded === "number" && INTEGER.test(exact) ? BigInt(exact) : exact;
  if (typeof exact !== "object" || exact === null) return exact;
  const [members, others] = [exact, rounded] as Record<string, unknown>[];
  for (const name of Object.keys(members)) members[name] = withBigints(members[name], others[name]);
  return exact;
}

/**
 * Reads valid JSON. An integer beyond 2^53 becomes a bigint, and a decimal that no double holds stays text. A parser in
 * JavaScript would build each string as a rope, which takes up to 32 bytes a character that no limit counts.
 */
export function parseJsonExactly(text: string): unknown {
  const rounded: unknown = JSON.parse(text);
  if (!MAY_LOSE_DIGITS.test(text)) return rounded;
  const exact = mapOutsideStrings(text, (part) => part.replace(/-?\d[\d.e+-]{3,}/gi, quotedIfInexact));
  return exact.length === text.length ? rounded : withBigints(JSON.parse(exact), rounded);
}

/** The names of a valid JSON object, each with its value as it is written. */
function membersOf(objectText: string): [name: string, valueText: string][] {
  const members: [string, string][] = [];
  for (let at = objectText.indexOf('"'); at >= 0;) {
    const nameEnd = endOfString(objectText, at);
    const valueStart = objectText.indexOf(":", nameEnd) + 1;
    const valueEnd = endOfValue(objectText, valueStart);
    members.push([textOfValue(objectText.slice(at, nameEnd))!, objectText.slice(valueStart, valueEnd).trim()]);
    at = objectText.indexOf('"', valueEnd);
  }
  return members;
}

/** The member of that very name, or else the one that a path such as `user.id` reaches, as it is written. */
export function valueTextAt(text: string, path: string): string | undefined {
  const members = new Map(text[0] === "{" ? membersOf(text) : []);
  if (members.has(path)) return members.get(path);
  for (const [name, value] of members) {
    const found = path.startsWith(`${name}.`) ? valueTextAt(value, path.slice(name.length + 1)) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}

/** An object's values under paths such as `user.id`, with no object left among them but empty ones. */
export function leavesOf(text: string, prefix = "", leaves = new Map<string, string>()): Map<string, string> {
  for (const [name, value] of new Map(text[0] === "{" ? membersOf(text) : [])) {
    let path = prefix + name;
    if (/^\{\s*"/.test(value)) leavesOf(value, `${path}.`, leaves);
    else {
      // A name with a dot may meet a path.
      for (let number = 2; leaves.has(path); number++) path = `${prefix}${name}_${number}`;
      leaves.set(path, value);
    }
  }
  return leaves;
}

/** A string without its quotes, null for null, and any other value as it is written. */
export function textOfValue(valueText: string): string | null {
  if (valueText[0] !== '"') return valueText === "null" ? null : valueText;
  return valueText.includes("\\") ? (JSON.parse(valueText) as string) : valueText.slice(1, -1);
}

/** Valid JSON without the white space between its parts. */
export function compactJson(text: string): string {
  return mapOutsideStrings(text, (part) => part.replace(/\s+/g, ""));
}

const [QUOTE, COMMA, COLON, OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE] = Buffer.from('",:[]{}');
const NEEDS_ESCAPE = Uint8Array.from(
  { length: 128 },
  (_, code) => +(JSON.stringify(String.fromCharCode(code)).length > 3),
);
const NONE_REFUSED = new Uint8Array(128);

function writeString(text: string, out: ByteWriter): void {
  out.byte(QUOTE);
  if (out.plainAscii(text, NEEDS_ESCAPE)) out.byte(QUOTE);
  else out.text(JSON.stringify(text).slice(1));
}

function writeItems(items: Iterable<unknown>, out: ByteWriter): void {
  out.byte(OPEN_BRACKET);
  const start = out.length;
  for (const item of items) {
    if (out.length > start) out.byte(COMMA);
    writeValue(item, out);
  }
  out.byte(CLOSE_BRACKET);
}

function writeMembers(members: Record<string, unknown>, out: ByteWriter): void {
  out.byte(OPEN_BRACE);
  const start = out.length;
  for (const name in members) {
    // V8 drops this test, in this very form, from a loop over an object's own names.
    const value = Object.prototype.hasOwnProperty.call(members, name) ? members[name] : undefined;
    if (value === undefined) continue;
    if (out.length > start) out.byte(COMMA);
    writeString(name, out);
    out.byte(COLON);
    writeValue(value, out);
  }
  out.byte(CLOSE_BRACE);
}

function writeObject(value: object, out: ByteWriter): void {
  if (Array.isArray(value)) return writeItems(value, out);
  if (Object.getPrototypeOf(value) !== Object.prototype) {
    if (types.isMap(value) || types.isSet(value)) return writeItems(value, out);
    if (types.isPromise(value)) throw new UsageError("A promise cannot be written. Await it in mapAsync().");
    if (types.isUint8Array(value)) return writeString(Buffer.from(value).toString("base64"), out);
  }
  const { [JSON_TEXT]: text, toJSON } = value as { [JSON_TEXT]?: () => string; toJSON?: unknown };
  if (text) out.text(text.call(value));
  else if (typeof toJSON === "function") writeValue(toJSON.call(value), out);
  else writeMembers(value as Record<string, unknown>, out);
}

function scalarJson(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : `"${value}"`;
  return JSON.stringify(value) ?? "null";
}

function writeValue(value: unknown, out: ByteWriter): void {
  if (typeof value === "string") writeString(value, out);
  else if (typeof value === "object" && value !== null) writeObject(value, out);
  else if (typeof value === "number" && (value | 0) === value) out.decimal(value);
  else out.plainAscii(scalarJson(value), NONE_REFUSED);
}

/**
 * Like JSON.stringify, but nothing is dropped in silence: a bigint keeps its digits, a Map becomes its pairs,
 * a Set its members, bytes become base64, and NaN and the infinities their names. On Node 20 it takes half as long as
 * JSON.stringify and the encoding of its result. If it throws, it has written nothing.
 */
export function writeJson(value: unknown, out: ByteWriter): void {
  const { length } = out;
  try {
    writeValue(value, out);
  } catch (error) {
    out.length = length;
    throw error;
  }
}

/** As `writeJson`. */
export function toJson(value: unknown): string {
  if (typeof value !== "object" || value === null) return scalarJson(value);
  const out = new ByteWriter(256);
  writeObject(value, out);
  return out.take().toString();
}

/** For a record that must be kept even if it is circular. */
export function toJsonOrDescription(value: unknown): string {
  try {
    return toJson(value);
  } catch {
    return JSON.stringify(inspect(value, { depth: 100, maxArrayLength: null, maxStringLength: null }));
  }
}
