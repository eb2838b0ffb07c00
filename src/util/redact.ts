import { inspect } from "node:util";

const SHORTEST_ECHO = 4;

/**
 * An error's message without what it repeats of the record. JSON.parse, BigInt and the like quote their input, and the
 * message goes to a log. A plain Error is left alone, since its words are the user's own choice.
 */
export function messageWithout(record: unknown, error: unknown): string | undefined {
  if (!(error instanceof Error) || !/^(?:Syntax|Type|Range|URI)Error$/.test(error.name)) return undefined;
  const texts: string[] = [];
  const seen = new Set<unknown>();
  const collect = (value: unknown): void => {
    if (typeof value !== "object" || value === null) texts.push(typeof value === "string" ? value : inspect(value));
    else if (!seen.has(value) && !ArrayBuffer.isView(value)) {
      seen.add(value);
      Object.values(value).forEach(collect);
    }
  };
  collect(record);
  const contents = texts.filter((text) => text !== "undefined" && text !== "null").join("\0");
  // Quoted parts first, since they may be cut short or have spaces. Then single words.
  const isEcho = (part: string): boolean => part.length >= SHORTEST_ECHO && contents.includes(part);
  return error.message
    .replace(/(?:\.\.\.)?"([^]*)"(?:\.\.\.)?/, (whole, part: string) => (contents.includes(part) ? '"…"' : whole))
    .replace(/[^\s'",()]+/g, (word) => (isEcho(word) ? "…" : word));
}
