import { getBOMEncoding, normalizeEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { quoted, UsageError } from "../../util/errors.js";

export function checkEncoding(label: string | undefined): string | undefined {
  const encoding = label === undefined ? undefined : normalizeEncoding(label);
  if (encoding !== null && encoding !== "replacement") return encoding;
  throw new UsageError(`${quoted(label!)} is not an encoding. Give one such as utf-8, gbk, windows-1252 or shift_jis.`);
}

/** A decoder that throws on invalid bytes. A byte order mark at the start wins over the label, as in a browser. */
export function strictDecoder(label: string | undefined, start: Uint8Array): InstanceType<typeof TextDecoder> {
  return new TextDecoder(getBOMEncoding(start) ?? label ?? "utf-8", { fatal: true });
}

export function askForEncoding(encoding: string): string {
  return (
    `is not valid ${encoding.toUpperCase()}. Name its encoding with --encoding (the encoding option), ` +
    "such as gbk or windows-1252. For one side, use --left-encoding or --right-encoding."
  );
}
