// From the values that a Parquet file stores to JSON, with every digit.
import type { SchemaElement } from "hyparquet";
import { DAY_MS } from "../../time/duration.js";
import { compactJson, toJson } from "../../util/json.js";

export type JsonOf<T = never> = (value: T) => string;
type Stored = number | bigint | Uint8Array;

const FRACTION_DIGITS: Readonly<Record<string, number>> = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const TEXT_TYPES = ["UTF8", "STRING", "ENUM", "JSON"];

function kindOf(element: SchemaElement): string {
  return element.logical_type?.type ?? element.converted_type ?? element.type ?? "";
}

export function holdsText(element: SchemaElement): boolean {
  return TEXT_TYPES.includes(kindOf(element));
}

function decimalText(stored: Stored, scale: number): string {
  const unscaled =
    typeof stored === "object"
      ? BigInt.asIntN(stored.length * 8, BigInt(`0x0${Buffer.from(stored).toString("hex")}`))
      : BigInt(stored);
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, "0");
  return (unscaled < 0 ? "-" : "") + (scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

/** ISO 8601 without a zone. Undefined beyond the range of Date, where some writers put their "infinity". */
function isoText(ticks: number | bigint, digits: number): string | undefined {
  const perSecond = 10n ** BigInt(digits);
  const fraction = ((BigInt(ticks) % perSecond) + perSecond) % perSecond;
  const whole = new Date(Number((BigInt(ticks) - fraction) / perSecond) * 1000).toJSON()?.slice(0, -5);
  return whole && (fraction === 0n ? whole : `${whole}.${String(fraction).padStart(digits, "0")}`);
}

function timeJson(element: SchemaElement, skipped: number): JsonOf<number | bigint> {
  const logical = element.logical_type as { unit: string; isAdjustedToUTC: boolean } | undefined;
  const digits = FRACTION_DIGITS[logical?.unit ?? element.converted_type?.split("_")[1] ?? "NANOS"];
  // The older annotations always mean UTC. INT96 has none, and its writers disagree.
  const zone = (logical?.isAdjustedToUTC ?? element.type !== "INT96") ? "Z" : "";
  return (ticks) => `"${isoText(ticks, digits)?.slice(skipped).concat(zone) ?? ticks}"`;
}

/** The fewest digits that give this 32-bit float again, so that 0.1 stays 0.1. */
function floatJson(value: number): string {
  for (let digits = 6; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return toJson(short);
  }
  return toJson(value);
}

function embeddedJson(text: string): string {
  try {
    JSON.parse(text);
    return compactJson(text);
  } catch {
    return JSON.stringify(text);
  }
}

function intervalJson(bytes: Uint8Array): string {
  const [months, days, milliseconds] = [0, 4, 8].map((at) => Buffer.from(bytes).readUInt32LE(at));
  return toJson({ months, days, milliseconds });
}

export function valueJson(element: SchemaElement, decimalsAreText: boolean): JsonOf {
  const { logical_type: logical, converted_type: converted } = element;
  if (converted === "INTERVAL") return intervalJson;
  if (logical?.type === "INTEGER" ? !logical.isSigned : converted?.startsWith("UINT")) {
    return (value: number | bigint) => String(typeof value === "bigint" ? BigInt.asUintN(64, value) : value >>> 0);
  }
  switch (kindOf(element)) {
    case "DECIMAL": {
      const scale = logical?.type === "DECIMAL" ? logical.scale : (element.scale ?? 0);
      const quote = decimalsAreText ? '"' : "";
      return (stored: Stored) => quote + decimalText(stored, scale) + quote;
    }
    case "TIMESTAMP":
    case "TIMESTAMP_MILLIS":
    case "TIMESTAMP_MICROS":
    case "INT96":
      return timeJson(element, 0);
    case "TIME":
    case "TIME_MILLIS":
    case "TIME_MICROS":
      return timeJson(element, "1970-01-01T".length);
    case "DATE":
      return (days: number) => `"${isoText(BigInt(days) * BigInt(DAY_MS), 3)?.slice(0, -9) ?? days}"`;
    case "FLOAT":
      return floatJson;
    case "JSON":
      return embeddedJson;
    default:
      return toJson;
  }
}
