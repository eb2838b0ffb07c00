import type { Sink } from "../../contracts/sink.js";
import type { Encoder } from "../../formats/encoder.js";
import { ByteWriter } from "../../util/byte-writer.js";
import { codeOf, OutputClosed } from "../../util/errors.js";
import { cannot } from "../../util/system-errors.js";
import { LineOutput } from "./line-output.js";
import type { Output } from "./output-file.js";

function writeToStdout(data: string | Buffer): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(data, (error) => {
      if (!error) return resolve();
      // The stream is about to emit the same error, which would otherwise end the process with a stack trace.
      process.stdout.once("error", () => {});
      const isClosed = codeOf(error) === "EPIPE" || codeOf(error) === "ECONNRESET";
      reject(isClosed ? new OutputClosed() : cannot("write to standard output", error));
    });
  });
}

export function stdoutSink<T>(name: string, encoder: Encoder): Sink<T> {
  const out = new ByteWriter();
  // The bytes are copied, since a test runner that captures the output keeps what it is given.
  const flush = async (): Promise<void> => (out.length > 0 ? writeToStdout(Buffer.from(out.take())) : undefined);
  const output: Output = { path: "standard output", out, flush, rewrite: () => Promise.resolve(false) };
  const lines = new LineOutput(encoder);
  return {
    name,
    location: { kind: "stdio" },
    ...lines.writing<T>(),
    open: (context) => lines.open(output, context),
    prepare: (isLast) => (isLast ? lines.finish() : undefined),
  };
}
