// Threads that read and scan the pieces of large text files and decode Parquet, ahead of the job's own thread.
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import { shareKeySeed } from "../../data/keys.js";
import { bufferOf } from "../../util/byte-writer.js";
import { packageFile } from "../../util/package-files.js";
import type { FilePiece, PieceTask } from "./scan-piece.js";
import type { HelperTasks } from "./scan-worker.js";

/** A helper outlives its file by this long, so that a folder's next file finds it ready. */
const IDLE_MS = 1000;

export class ScanHelper {
  /** False until it has loaded, and once it has failed. */
  isReady = false;
  hasFailed = false;
  private readonly port: MessagePort;
  private readonly worker: Worker;
  private readonly waiting: ((answer: never) => void)[] = [];

  constructor() {
    shareKeySeed();
    const { port1, port2 } = new MessageChannel();
    this.port = port1.on("message", this.take);
    // It runs none of the user's code, so it needs none of the process's flags, such as a loader.
    const options = { workerData: port2, transferList: [port2], execArgv: [] };
    this.worker = new Worker(packageFile("dist/chunks/scan-worker.js"), options);
    this.worker.on("error", this.giveUp).on("exit", this.giveUp).unref();
    port1.unref();
  }

  get backlog(): number {
    return this.waiting.length;
  }

  /** Calls back with undefined if the thread has failed. The caller then does the task itself, and meets the fault too. */
  run<Name extends keyof HelperTasks>(
    name: Name,
    task: Parameters<HelperTasks[Name]>[0],
    done: (answer: ReturnType<HelperTasks[Name]> | undefined) => void,
  ): void {
    if (this.hasFailed) return done(undefined);
    // The thread keeps the process alive, since its port closes when it fails, before the failure is heard.
    if (this.waiting.push(done) === 1) this.worker.ref();
    this.port.postMessage({ name, task });
  }

  scan(task: PieceTask, done: (piece: FilePiece | undefined) => void): void {
    this.run("scanPiece", task, (piece) => done(piece && { ...piece, bytes: bufferOf(piece.bytes) }));
  }

  /** Takes the answers that have come, without waiting for the event loop to turn. */
  poll(): void {
    for (let received; (received = receiveMessageOnPort(this.port));) this.take(received.message);
  }

  stop(): void {
    void this.worker.terminate();
  }

  private readonly take = (message: unknown): void => {
    if (message === "ready") return void (this.isReady = true);
    this.waiting.shift()!(message as never);
    if (this.waiting.length === 0) this.worker.unref();
  };

  private readonly giveUp = (): void => {
    this.poll();
    this.isReady = false;
    this.hasFailed = true;
    this.port.close();
    for (const done of this.waiting.splice(0)) done(undefined as never);
  };
}

let helpers: ScanHelper[] = [];
let users = 0;
let idleTimer: NodeJS.Timeout | undefined;

/** All the files that are being read share the helpers. Call `release` when done with them. */
export function borrowHelpers(count: number): { helpers: readonly ScanHelper[]; release: () => void } {
  users++;
  clearTimeout(idleTimer);
  helpers = helpers.filter(({ hasFailed }) => !hasFailed);
  while (helpers.length < count) helpers.push(new ScanHelper());
  const stopAll = (): void => helpers.splice(0).forEach((helper) => helper.stop());
  const release = (): void => {
    if (--users === 0) idleTimer = setTimeout(stopAll, IDLE_MS).unref();
  };
  return { helpers: helpers.slice(0, count), release };
}
