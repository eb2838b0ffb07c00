#!/usr/bin/env node
const args = process.argv.slice(2);
// The bundle starts sooner. A job module, and a job for Flink, must share their classes with the library itself.
const isQuick = ["join", "--help", "--version"].includes(args[0]) && !args.some((arg) => arg.startsWith("--flink"));
const program = new URL(isQuick ? "../quick/program.js" : "./program.js", import.meta.url);
const { runProgram } = (await import(program.href)) as typeof import("./program.js");

await runProgram(args);
// A job's own code may have left a connection or a timer open. The empty writes wait for earlier ones.
const flushed = [process.stdout, process.stderr].map(
  (stream) => new Promise((resolve) => stream.on("error", resolve).write("", resolve)),
);
await Promise.all(flushed);
process.exit();
