import type { DataStream } from "../api/streams.js";
import { fileSink } from "../connectors/file/file-sink.js";
import { extensionOf } from "../connectors/file/input-files.js";
import { stdoutSink } from "../connectors/file/stdout.js";
import { tableSink } from "../connectors/file/table-sinks.js";
import { tableFormatNamed } from "../connectors/file/table-sources.js";
import type { Sink } from "../contracts/sink.js";
import { CsvEncoder } from "../formats/csv/csv-encoder.js";
import { CsvStyle } from "../formats/csv/csv-quoting.js";
import type { Encoder } from "../formats/encoder.js";
import { jsonEncoder } from "../formats/json/json-encoder.js";
import { UsageError } from "../util/errors.js";
import type { JoinFlags } from "./flags.js";
import { messagesOfResults, type ResultMessage } from "./kafka-results.js";
import { isKafka, quotedUrl } from "./kafka-url.js";
import { topicSink } from "./kafka.js";

function formatOf({ out, outFormat, escapeFormulas }: JoinFlags): Encoder {
  const format = outFormat ?? extensionOf(out);
  if (out.includes("://") || ["xlsx", "xls", "ods", "zip"].includes(format)) {
    throw new UsageError(
      `--out cannot write ${quotedUrl(out)}. Give a .jsonl, .json, .csv or .tsv file, kafka://host:port/topic or -.`,
    );
  }
  if (format !== "csv" && format !== "tsv") return jsonEncoder();
  return new CsvEncoder(new CsvStyle(format === "csv" ? "," : "\t", escapeFormulas));
}

export function writeResults(results: DataStream<unknown>, flags: JoinFlags): void {
  if (isKafka(flags.out)) {
    if ((flags.outFormat ?? "jsonl") !== "jsonl") throw new UsageError("A topic gets JSON. Leave out --out-format.");
    const sink = topicSink<ResultMessage>(flags.out, { key: "key", encode: ({ value }) => value });
    results.sinkTo({ ...(sink as Sink<unknown>), writeRows: (rows) => sink.write(messagesOfResults(rows)) });
    return;
  }
  const table = tableFormatNamed(flags.outFormat ? `.${flags.outFormat}` : flags.out);
  if (table && !flags.out.includes("://")) return void results.sinkTo(tableSink(flags.out, table));
  const encoder = formatOf(flags);
  results.sinkTo(flags.out === "-" ? stdoutSink("standard output", encoder) : fileSink(flags.out, encoder));
}
