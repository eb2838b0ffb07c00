import type { Format } from "../connectors/file/line-output.js";
import type { TimeWindow } from "../contracts/callbacks.js";
import { type ByteWriter, Snippet } from "../util/byte-writer.js";
import { LINE_FEED, QUOTE } from "../formats/decoder.js";
import type { Row, TextPlace } from "../formats/text/text-chunk.js";
import { isoTime } from "../time/iso-time.js";
import type { Result } from "./join-kinds.js";
import { prefetchRows } from "./prefetch-rows.js";
import type { Part, Selection } from "./selection.js";

const [OPEN_BRACE, COMMA] = Buffer.from("{,");
const [LEFT, RIGHT, NULL, END] = ['{"left":', ',"right":', "null", "}\n"].map((text) => new Snippet(text));

function writeRow(row: Row | null, out: ByteWriter): void {
  if (row) row.chunk.writeJson(row.number, out);
  else out.snippet(NULL);
}

function pairWriter(): (result: Result, out: ByteWriter) => void {
  let lastWindow: TimeWindow | undefined;
  let ending = END;
  return ({ left, right, window }, out) => {
    if (window && window !== lastWindow) {
      lastWindow = window;
      ending = new Snippet(`,"window":{"start":"${isoTime(window.start)}","end":"${isoTime(window.end)}"}}\n`);
    }
    out.snippet(LEFT);
    writeRow(left, out);
    out.snippet(RIGHT);
    writeRow(right, out);
    out.snippet(ending);
  };
}

function writeLeft({ left }: Result, out: ByteWriter): void {
  writeRow(left, out);
  out.byte(LINE_FEED);
}

function membersOf(part: Part, result: Result): string[] {
  const cells = part.cellsOf(result);
  const member = (field: string, json: string): string => `${JSON.stringify(part.columnName(field))}:${json}`;
  if (!cells) return [...part.places.keys()].map((field) => member(field, "null"));
  const nullText = part.side === "window" ? undefined : result[part.side]!.chunk.format.options.nullText;
  return cells.values.map((value, at) =>
    member(cells.names[at], cells.isJson ? value : JSON.stringify(value === nullText ? null : value)),
  );
}

function selectionWriter(parts: readonly Part[]): (result: Result, out: ByteWriter) => void {
  const memberStarts = parts.map(({ name }) => new Snippet(`${JSON.stringify(name)}:`));
  return (result, out) => {
    out.byte(OPEN_BRACE);
    const firstAt = out.length;
    for (let at = 0; at < parts.length; at++) {
      const part = parts[at];
      const row = part.takesAll ? undefined : part.rowOf(result);
      const members = row && part.findPlainText(row) ? undefined : membersOf(part, result);
      if (members?.length === 0) continue;
      if (out.length > firstAt) out.byte(COMMA);
      if (members) out.text(members.join(","));
      else {
        out.snippet(memberStarts[at]);
        writeText(row!.chunk.view, part.text, out);
      }
    }
    out.snippet(END);
  };
}

function writeText(view: DataView, { from, to, isNumber }: TextPlace, out: ByteWriter): void {
  if (!isNumber) out.byte(QUOTE);
  out.copy(view, from, to);
  if (!isNumber) out.byte(QUOTE);
}

export function jsonResults({ isGiven, parts, join }: Selection): Format<Result> {
  const write = isGiven ? selectionWriter(parts) : join.givesLeftRecords ? writeLeft : pairWriter();
  return {
    render(results: readonly Result[], out: ByteWriter): void {
      prefetchRows(results, "left");
      prefetchRows(results, "right");
      for (const result of results) write(result, out);
    },
  };
}
