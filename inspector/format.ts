import { timeText } from "../src/util/words.js";
import type { Watermark } from "../src/observe/inspector/protocol.js";

export { spanText, timeText } from "../src/util/words.js";

export const DAY_MS = 86_400_000;

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });

export const countText = (count: number): string => whole.format(count);
export const shortCount = (count: number): string => compact.format(count);

export function bytesText(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${compact.format(bytes / 1024 ** power)} ${["B", "KB", "MB", "GB"][power]}`;
}

export function watermarkText(watermark: Watermark): string {
  return watermark === "none" ? "none yet" : watermark === "end" ? "ended" : timeText(watermark);
}

/** Without the date. */
export function clockText(ms: number): string {
  return timeText(ms).replace(/^.*T|Z$/g, "");
}

/** Quotes show the spaces at a key's ends. */
export function keyLabel(key: string | null): string {
  return key === null ? "(no key)" : key !== key.trim() || key === "" ? `“${key}”` : key;
}

export function clipped(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
