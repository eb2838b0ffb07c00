import { expect, test } from "vitest";
import { bytesOfFile } from "../../dist/connectors/file/file-bytes.js";
import { tempFile } from "../support/folder.js";

const MB = 2 ** 20;

test.each([
  ["short lines", 16, { mode: "streaming", partition: "" }, 64 * 1024],
  ["long lines", 1024, { mode: "streaming", partition: "" }, MB],
  ["long lines in a folder, whose files are all open", 1024, { mode: "streaming", partition: "a" }, 64 * 1024],
  ["batch mode", 16, { mode: "batch", partition: "a" }, MB],
])("with %s, a chunk keeps no more memory than it should", async (_, lineBytes, context: any, pinned) => {
  const text = `${"x".repeat(lineBytes - 1)}\n`.repeat((3 * MB) / lineBytes);
  const chunks = [];
  for await (const chunk of bytesOfFile(tempFile("in.csv", text), context)) chunks.push(chunk);
  expect(Buffer.concat(chunks).toString() === text).toBe(true);
  expect(Math.max(...chunks.map(({ buffer }) => buffer.byteLength))).toBe(pinned);
});
