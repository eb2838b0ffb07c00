import { expect, test } from "vitest";
import { bytesOfFile, bytesOfHeldFile } from "../../dist/connectors/file/file-bytes.js";
import { tempFile } from "../support/folder.js";

const MB = 2 ** 20;

test.each([
  ["short lines", bytesOfFile, 16, { mode: "streaming", partition: "" }, 64 * 1024],
  ["long lines", bytesOfFile, 1024, { mode: "streaming", partition: "" }, MB],
  [
    "long lines in a folder, whose files are all open",
    bytesOfFile,
    1024,
    { mode: "streaming", partition: "a" },
    64 * 1024,
  ],
  [
    "a held file with room to spare",
    bytesOfHeldFile,
    16,
    { mode: "batch", partition: "", memoryLimitBytes: 12 * MB },
    3 * MB,
  ],
  ["a held file without", bytesOfHeldFile, 16, { mode: "batch", partition: "", memoryLimitBytes: 11 * MB }, MB],
  ["a held file in a folder", bytesOfHeldFile, 16, { mode: "batch", partition: "a", memoryLimitBytes: 12 * MB }, MB],
])("with %s, a chunk keeps no more memory than it should", async (_, read, lineBytes, context: any, pinned) => {
  const text = `${"x".repeat(lineBytes - 1)}\n`.repeat((3 * MB) / lineBytes);
  const chunks = [];
  for await (const chunk of read(tempFile("in.csv", text), context)) chunks.push(chunk);
  expect(Buffer.concat(chunks).toString() === text).toBe(true);
  expect(Math.max(...chunks.map(({ buffer }) => buffer.byteLength))).toBe(pinned);
});
