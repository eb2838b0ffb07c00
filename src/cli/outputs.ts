import type { DataStream } from "../api/streams.js";
import { fileSink } from "../connectors/file/file-sink.js";
import type { Format } from "../connectors/file/line-output.js";
import { extensionOf } from "../connectors/file/input-files.js";
import { stdoutSink } from "../connectors/file/stdout.js";
import { quoted, UsageError } from "../util/errors.js";
import type { Sink } from "../contracts/sink.js";
import { CsvStyle } from "../formats/csv/csv-quoting.js";
import { csvResults } from "./csv-results.js";
import type { JoinFlags } from "./flags.js";
import type { Result } from "./join-kinds.js";
import { jsonResults } from "./json-results.js";
import { topicSink } from "./kafka.js";
import { type KeyFields, messageMaker, type ResultMessage } from "./kafka-results.js";
import { isKafka, quotedUrl } from "./kafka-url.js";
import type { Selection } from "./selection.js";

function formatOf({ out, outFormat, escapeFormulas }: JoinFlags, selection: Selection): Format<Result> {
  const format = outFormat ?? extensionOf(out);
  if (out.includes("://") || ["parquet", "xlsx", "xls", "ods", "zip"].includes(format)) {
    throw new UsageError(
      `--out cannot write ${quotedUrl(out)}. Give a .jsonl, .json, .csv or .tsv file, kafka://host:port/topic or -.`,
    );
  }
  if (format !== "csv" && format !== "tsv") return jsonResults(selection);
  return csvResults(selection, new CsvStyle(format === "csv" ? "," : "\t", escapeFormulas));
}

function reportingDoubts<T>(sink: Sink<T>, selection: Selection, onDoubt: (doubt: string) => void): Sink<T> {
  const close = sink.close?.bind(sink);
  sink.close = () => {
    for (const { side, field, wasFound } of selection.parts) {
      if (wasFound === false)
        onDoubt(`No ${side} record in the results has the field ${quoted(field)} that --select names.`);
    }
    return close?.();
  };
  return sink;
}

export function writeResults(
  results: DataStream<Result>,
  flags: JoinFlags,
  selection: Selection,
  keys: KeyFields,
  onDoubt: (doubt: string) => void,
): void {
  if (isKafka(flags.out)) {
    if ((flags.outFormat ?? "jsonl") !== "jsonl") throw new UsageError("A topic gets JSON. Leave out --out-format.");
    const sink = topicSink<ResultMessage>(flags.out, { key: "key", encode: ({ value }) => value });
    results.map(messageMaker(selection, keys)).sinkTo(reportingDoubts(sink, selection, onDoubt));
    return;
  }
  const format = formatOf(flags, selection);
  const sink = flags.out === "-" ? stdoutSink("standard output", format) : fileSink(flags.out, format);
  results.sinkTo(reportingDoubts(sink, selection, onDoubt));
}
