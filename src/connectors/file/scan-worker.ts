// The entry point of a helper thread. It answers each task in turn. Its buffers are shared or transferred, never copied.
import { type MessagePort, workerData } from "node:worker_threads";
import { scanPiece } from "./scan-piece.js";
import { decodeRows, dropGroup } from "./table-tasks.js";

const TASKS = { scanPiece, decodeRows, dropGroup };
export type HelperTasks = typeof TASKS;

function buffersIn(value: unknown): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) return value.buffer instanceof ArrayBuffer ? [value.buffer] : [];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(buffersIn) : [];
}

const port = workerData as MessagePort;
port.on("message", ({ name, task }: { name: keyof HelperTasks; task: never }) => {
  const answer = TASKS[name](task);
  port.postMessage(answer, buffersIn(answer));
});
port.postMessage("ready");
