// The entry point of a helper thread. It answers each task in turn. Its buffers are shared or transferred, never copied.
import { type MessagePort, workerData } from "node:worker_threads";
import { type PieceTask, scanPiece } from "./scan-piece.js";

function buffersIn(value: unknown): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) return value.buffer instanceof ArrayBuffer ? [value.buffer] : [];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(buffersIn) : [];
}

const port = workerData as MessagePort;
port.on("message", (task: PieceTask) => {
  const piece = scanPiece(task);
  port.postMessage(piece, buffersIn(piece));
});
port.postMessage("ready");
