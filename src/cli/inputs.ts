// The command's inputs, as sources of rows that stay bytes.
import { addAbortSignal } from "node:stream";
import { readDocument } from "../connectors/file/document.js";
import {
  extensionOf,
  type FileReader,
  fileSource,
  isPipe,
  separatorOf,
  withoutPositions,
} from "../connectors/file/input-files.js";
import { readTableFile, tableFormatOf } from "../connectors/file/table-sources.js";
import { checkSeparator } from "../connectors/file/text-sources.js";
import { socketSource } from "../connectors/socket/socket.js";
import type { ReadContext, Source, SourceBatch } from "../contracts/source.js";
import { CsvReader } from "../formats/csv/csv-reader.js";
import { type ByteReader, chosenByStart, type Decoded, type LineReader } from "../formats/decoder.js";
import { jsonDocument } from "../formats/json/json-document.js";
import { JsonReader } from "../formats/json/json-reader.js";
import { checkEncoding } from "../formats/text/encoding.js";
import { byLine, eachLine } from "../formats/text/lines.js";
import type { RowOptions } from "../formats/text/text-chunk.js";
import { UsageError } from "../util/errors.js";
import { tryTo } from "../util/system-errors.js";
import { type InputHooks, type InputSettings, rowOptionsOf } from "./input-settings.js";
import { isKafka, quotedUrl, topicToRead } from "./kafka-url.js";
import { topicSource } from "./kafka.js";

const JSON_EXTENSIONS = ["json", "jsonl", "ndjson"];

export function isLive(input: string): boolean {
  if (isKafka(input)) return !topicToRead(input).stopAtEnd;
  return input.includes("://") || isPipe(input === "-" ? 0 : input);
}

/** Makes the reader that an input's name or first bytes call for. */
class Readers {
  private readonly rows: RowOptions;

  constructor(
    private readonly settings: InputSettings,
    private readonly hooks: InputHooks,
    private readonly isLive: boolean,
    context: ReadContext,
  ) {
    this.rows = rowOptionsOf(settings, context);
  }

  document(decoded: Decoded<unknown>): ByteReader {
    const extension = extensionOf(decoded.name);
    return chosenByStart((start, complete) => {
      if (!complete && /^\s*(?:[[{]\s*)?$/.test(start)) return undefined;
      // What a file holds counts for more than its name, unless that says JSON.
      const isJson = JSON_EXTENSIONS.includes(extension) || /^\s*(?:\{\s*["}]|\[\s*[{\]])/.test(start);
      return isJson ? jsonDocument(this.json(decoded), decoded, false) : byLine(this.csv(decoded, false), decoded);
    });
  }

  /** Until a line shows the format, any other is a slip of the keyboard, and is set aside as CSV. */
  socket(decoded: Decoded<unknown>): LineReader {
    const csv = this.csv(decoded, true);
    let json: LineReader | undefined;
    return {
      lines: (bytes) => {
        if (json || csv.hasHeader) return (json ?? csv).lines(bytes);
        for (const line of eachLine(bytes)) {
          if (!csv.hasHeader && /^\s*\{\s*"/.test(line.toString("latin1", 0, 100))) json ??= this.json(decoded);
          (json ?? csv).lines(line);
        }
      },
      end: () => (json ?? csv).end(),
    };
  }

  json(decoded: Decoded<unknown>): LineReader {
    return new JsonReader(this.rows, decoded, this.isLive ? this.hooks.onDoubt : undefined);
  }

  private csv(decoded: Decoded<unknown>, lineIsRow: boolean): CsvReader {
    const { columns, separator } = this.settings;
    const likelySeparator = separatorOf(decoded.name);
    const settings = { rows: this.rows, columns, separator, likelySeparator, lineIsRow };
    return new CsvReader(settings, decoded);
  }
}

function tcpAddress(input: string): [host: string, port: number] {
  const [, host, port] = /^tcp:\/\/\[?([^/\]]+?)\]?:(\d+)\/?$/.exec(input) ?? [];
  if (host) return [host, Number(port)];
  throw new UsageError(
    `${quotedUrl(input)} is not an input. Give a path, -, tcp://host:port or kafka://host:port/topic.`,
  );
}

export function inputSource(input: string, settings: InputSettings, hooks: InputHooks): Source<unknown> {
  const live = isLive(input);
  const bounded = !settings.follows && (settings.isDeclaredBounded || !live);
  const encoding = checkEncoding(settings.encoding);
  checkSeparator(settings.separator);
  const readers = (context: ReadContext): Readers => new Readers(settings, hooks, !bounded, context);
  if (isKafka(input)) return topicSource(input, settings, hooks);
  if (input.includes("://")) {
    return {
      ...socketSource<unknown>(...tcpAddress(input), { encoding }, (decoded, context) =>
        readers(context).socket(decoded),
      ),
      bounded,
    };
  }
  const read: FileReader<unknown> = (name, bytes, context) =>
    readDocument<unknown>(name, bytes, { encoding, reader: (decoded) => readers(context).document(decoded) }, context);
  async function* readFile(
    file: string,
    bytes: AsyncIterable<Buffer>,
    context: ReadContext,
  ): AsyncGenerator<SourceBatch<unknown>> {
    const table = await tryTo(`read ${file}`, () => tableFormatOf(file));
    yield* table ? readTableFile(file, table, context) : read(file, bytes, context);
  }
  // The rows of any other file are copies.
  const holdsBytes = encoding === undefined && /\.(?:csv|tsv|jsonl|ndjson)$/i.test(input);
  if (input !== "-")
    return { ...fileSource(input, readFile, { follows: settings.follows, holdsBytes }), bounded, failsFast: true };
  const name = "standard input";
  return {
    name,
    bounded,
    failsFast: true,
    read: (context: ReadContext) =>
      read(name, addAbortSignal(context.signal, process.stdin), live ? withoutPositions(context) : context),
  };
}
