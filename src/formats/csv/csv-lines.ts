// Cuts CSV into lines, also where they end in carriage returns and a quoted cell has one of its own.
import { type ByteReader, chosenByStart, type Decoded, LINE_FEED, type LineReader, RETURN } from "../decoder.js";
import { onlyUtf8, WholeLines } from "../text/lines.js";

/** After this many bytes without a line feed, carriage returns end the lines. No quote is followed for longer, either. */
const LOOK_AHEAD = 2 ** 20;
const STARTS_CELL = /^[,;|\t\r\n ]?$/;
const LINE_END = /\n|\r+(?=[^\r\n])/g;
const QUOTED_NAME_OR_LINE_END = /(?<![^,;|\t])"(?:[^"]{0,200}"|[^"]{0,200}$)|\n|\r+(?=[^\r\n])/g;

/** The place of the quote that closes the one at `at`, or -1. */
function closingQuote(text: string, at: number): number {
  let close = text.indexOf('"', at + 1);
  while (close >= 0 && text[close + 1] === '"') close = text.indexOf('"', close + 2);
  return close;
}

/** Turns each carriage return outside quotes into a line feed. */
class ReturnLines implements ByteReader {
  /** From a quote that may yet be closed. */
  private held = Buffer.alloc(0);
  private previous = "";

  constructor(
    private readonly lines: ByteReader,
    private readonly hasQuotes: boolean,
  ) {}

  push(bytes: Buffer): void {
    if (bytes.length > 0) this.convert(Buffer.concat([this.held, bytes]), false);
  }

  end(): void {
    this.convert(this.held, true);
    this.lines.end();
  }

  private convert(bytes: Buffer<ArrayBuffer>, isLast: boolean): void {
    const text = bytes.toString("latin1");
    const marks = this.hasQuotes ? /[\r\n"]/g : /[\r\n]/g;
    let [length, from, end] = [0, 0, text.length];
    for (let mark; (mark = marks.exec(text));) {
      const at = mark.index;
      const before = text[at - 1] ?? this.previous;
      if (mark[0] === "\r") bytes[at] = LINE_FEED;
      else if (mark[0] === "\n" && before === "\r") {
        length += bytes.copy(bytes, length, from, at);
        from = at + 1;
      } else if (mark[0] === '"' && STARTS_CELL.test(before)) {
        const close = closingQuote(text, at);
        if ((close < 0 || close + 1 === end) && !isLast && end - at < LOOK_AHEAD) {
          end = at;
          break;
        }
        // A quote that is not closed at the end of a cell is a stray, and the lines after it still end.
        if (close >= 0 && STARTS_CELL.test(text[close + 1] ?? "")) marks.lastIndex = close + 1;
      }
    }
    this.held = bytes.subarray(end);
    this.previous = text[end - 1] ?? this.previous;
    this.lines.push(bytes.subarray(0, length + bytes.copy(bytes, length, from, end)));
  }
}

/** A name in the header may have a line break of the other kind, so quoted ones are passed over. */
function firstLineEnd(text: string, hasQuotes: boolean): string | undefined {
  const marks = hasQuotes ? QUOTED_NAME_OR_LINE_END : LINE_END;
  for (const [mark] of text.matchAll(marks)) if (!mark.startsWith('"')) return mark;
  return undefined;
}

/** The first line shows how lines end. The scan of the rows copes with a few that end in another way. */
export function csvLines(reader: LineReader, decoded: Decoded<unknown>, hasQuotes = true): ByteReader {
  const lines = new WholeLines(onlyUtf8(reader, decoded), decoded);
  let returns: ReturnLines | undefined;
  const feeds: ByteReader = {
    push(bytes, scanned): void {
      if (returns) {
        returns.push(bytes);
        return scanned?.loan?.pass();
      }
      lines.push(bytes, scanned);
      if (lines.restLength < LOOK_AHEAD || !bytes.includes(RETURN, bytes.lastIndexOf(LINE_FEED) + 1)) return;
      (returns = new ReturnLines(lines, hasQuotes)).push(lines.takeRest());
    },
    end: () => (returns ?? lines).end(),
  };
  return chosenByStart((start, complete) => {
    const lineEnd = firstLineEnd(start, hasQuotes);
    if (!lineEnd && !complete) return undefined;
    if (lineEnd !== "\n" && start.includes("\r")) returns = new ReturnLines(lines, hasQuotes);
    return feeds;
  });
}
