import { tmpdir } from "node:os";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { deadLetterSink, type DeadLetterTarget } from "../connectors/file/dead-letters.js";
import { pathOf } from "../connectors/file/input-files.js";
import { writesToStdout } from "../connectors/file/stdout.js";
import { type TextFileOptions, textFileSource, type TextOptions } from "../connectors/file/text-sources.js";
import { type DataOptions, dataSource } from "../connectors/memory/iterable.js";
import { socketTextSource } from "../connectors/socket/socket.js";
import { validated } from "../connectors/validated.js";
import type { Source } from "../contracts/source.js";
import type { Ledger } from "../data/ledger.js";
import { rowFormatOf } from "../formats/row-formats.js";
import type { Hint } from "../observe/explain/hints.js";
import type { Explanation } from "../observe/explain/verdict.js";
import type { Metrics } from "../observe/monitoring/metrics.js";
import { checkWatchOptions, notifierOf, Observer, WATCH_OPTIONS, type WatchOptions } from "../observe/observer.js";
import type { SourceNode } from "../plan/nodes.js";
import { makePlan, type Mode, MODES, type Order, ORDERS, type Plan } from "../plan/plan.js";
import { allowedThreads, automaticThreads } from "../planner/threads.js";
import type { CheckpointSettings } from "../runtime/checkpointer.js";
import type { ErrorPolicy } from "../runtime/dead-letter-router.js";
import { runUntilInterrupted } from "../runtime/interrupt.js";
import { Job, type JobSettings } from "../runtime/job.js";
import type { JobStatus } from "../runtime/status.js";
import { defaultMemoryLimit, type Size, sizeBytes } from "../storage/memory.js";
import { type JobAddress, WorkerThreads } from "../threads/workers.js";
import { type Duration, positiveMs } from "../time/duration.js";
import { checkChoice, checkOptions } from "../util/arguments.js";
import { type Clock, systemClock } from "../util/clock.js";
import { OutputClosed, UsageError } from "../util/errors.js";
import { PlanBuilder } from "./plan-builder.js";
import { StreamBuilder } from "./stream-builder.js";
import type { DataStream, ExecuteOptions } from "./streams.js";

export interface CheckpointOptions {
  readonly dir: string | URL;
  /** From the end of one checkpoint to the start of the next. "10s" by default. */
  readonly interval?: Duration;
}

export interface EnvironmentOptions extends WatchOptions {
  /** "automatic", the default, is "batch" when every source is bounded and no step uses the clock. */
  readonly mode?: Mode;
  /** A batch join's rows come in the order of its left "input", the default, or in the "time" order of a streaming run. */
  readonly order?: Order;
  /** A path to append JSON Lines to, a function or a sink. By default a new file in watersmeet-dead-letters/. */
  readonly deadLetters?: DeadLetterTarget;
  /** What an exception other than BadRecord does. "stop" by default. */
  readonly onError?: ErrorPolicy;
  /** Stores the job's progress in a folder, so that the same job resumes from there. */
  readonly checkpoints?: CheckpointOptions;
  /** Held records beyond this go to disk: bytes, or text such as "256MB". By default 30% of the heap or container. */
  readonly memoryLimit?: Size;
  /** Where they go. By default the checkpoint folder, or else the system's temporary folder. */
  readonly tempDir?: string | URL;
  /** Once every input has been quiet for this long, event time runs on at the pace of the clock. */
  readonly followClockAfter?: Duration;
  /** Takes the job's few messages, such as why a window waits. By default they go to standard error. */
  readonly onNotice?: (notice: string) => void;
}

const OPTIONS = [
  "mode",
  "order",
  "deadLetters",
  "onError",
  "checkpoints",
  "memoryLimit",
  "tempDir",
  "followClockAfter",
  "onNotice",
  ...WATCH_OPTIONS,
] as const;

function checkpointSettings(options: CheckpointOptions): CheckpointSettings {
  const { dir, interval = "10s" } = checkOptions(options, ["dir", "interval"], "checkpoints");
  if (!dir) throw new UsageError("Checkpoints need a folder. Give --checkpoint-dir (in the library, checkpoints.dir).");
  return { dir: pathOf(dir), intervalMs: positiveMs(interval, "The checkpoint interval") };
}

/** Where a job is described and run. Nothing is opened or read before `execute`. */
export class Environment {
  /** @internal */
  clock: Clock = systemClock;
  /** @internal The running job, or the last. */
  job: Job | undefined;
  /** @internal What watches that job. */
  observer: Observer | undefined;
  /** @internal Whether the last job ended because nobody read its output any more. */
  outputClosed = false;
  /** @internal Set to run on several threads, each of which builds the job anew. */
  threads: { readonly job: JobAddress; readonly count: number | undefined } | undefined;

  /** @internal See CheckpointSettings. */
  signature: CheckpointSettings["signature"];
  /** @internal As given, for a cluster that runs the plan in place of `execute`. */
  readonly options: EnvironmentOptions;
  readonly #builder = new PlanBuilder((options) => this.execute(options));
  readonly #sources = new Map<Source<unknown>, SourceNode>();
  readonly #mode: Mode;
  readonly #order: Order;
  readonly #watchOptions: WatchOptions;
  readonly #deadLetters: DeadLetterTarget | undefined;
  readonly #settings: Omit<JobSettings, "deadLetters" | "clock" | "workers">;

  constructor(options: EnvironmentOptions = {}) {
    if (options && "parallelism" in options) {
      throw new UsageError(
        "Each thread must build the job itself. Put it in a module, and use runJob(url, { parallelism }).",
      );
    }
    const {
      mode = "automatic",
      onError = "stop",
      followClockAfter,
      onNotice,
    } = checkOptions(options, OPTIONS, "Environment");
    this.options = options;
    this.#mode = checkChoice(mode, MODES, "The mode");
    this.#order = checkChoice(options.order ?? "input", ORDERS, "The order");
    this.#deadLetters = options.deadLetters;
    this.#watchOptions = checkWatchOptions(options);
    const { memoryLimit, tempDir } = options;
    const checkpoints = options.checkpoints && checkpointSettings(options.checkpoints);
    this.#settings = {
      checkpoints,
      rowFormatOf,
      memoryLimitBytes: memoryLimit === undefined ? defaultMemoryLimit() : sizeBytes(memoryLimit, "The memory limit"),
      tempDir: tempDir === undefined ? (checkpoints?.dir ?? tmpdir()) : pathOf(tempDir),
      onError: checkChoice(onError, ["stop", "deadLetter"], "onError"),
      followClockAfterMs: followClockAfter === undefined ? Infinity : positiveMs(followClockAfter, "followClockAfter"),
      notify: notifierOf(onNotice, options.onLog),
    };
  }

  /** A Standard Schema validator types the stream, and sends what it refuses to the dead letters. */
  fromSource<T, Position = unknown>(
    source: Source<unknown, Position>,
    options: { readonly schema: StandardSchemaV1<unknown, T> },
  ): DataStream<T>;
  fromSource<T, Position = unknown>(source: Source<T, Position>): DataStream<T>;
  fromSource<T>(
    source: Source<unknown>,
    options: { readonly schema?: StandardSchemaV1<unknown, T> } = {},
  ): DataStream<T> {
    const { schema } = checkOptions(options, ["schema"], "fromSource()");
    if (typeof source?.read !== "function") {
      throw new UsageError(
        "fromSource() needs a source, such as csvSource(path) or channel(). For an iterable, use fromData().",
      );
    }
    // A source that is named twice is still read once, or its two readers would share its records out.
    if (schema && this.#sources.has(source)) throw new UsageError("Give a source's schema the first time it is used.");
    const node = this.#sources.get(source) ?? { kind: "source", inputs: [], source: validated(source, schema) };
    this.#sources.set(source, node);
    return new StreamBuilder(this.#builder, node) as unknown as DataStream<T>;
  }

  /** An iterable is bounded and an async iterable is not, unless the options say otherwise. */
  fromData<T>(data: Iterable<T> | AsyncIterable<T>, options?: DataOptions): DataStream<T> {
    return this.fromSource(dataSource(data, options));
  }

  /** The lines of a file, which may be gzipped. */
  readTextFile(path: string | URL, options?: TextFileOptions): DataStream<string> {
    return this.fromSource(textFileSource(path, options));
  }

  /** Connects to a TCP server, such as `nc -lk 7777`, and gives its lines until it closes the connection. */
  socketTextStream(host: string, port: number, options?: TextOptions): DataStream<string> {
    return this.fromSource(socketTextSource(host, port, options));
  }

  /** Runs the steps that lead to the sinks added since the last call, and resolves to the ledger. */
  async execute(options: ExecuteOptions = {}): Promise<Ledger> {
    const { signal } = checkOptions(options, ["signal"], "execute()");
    const plan = this.takePlan();
    const deadLetters = deadLetterSink(this.#deadLetters, plan.live);
    const { threads, clock, signature } = this;
    const count = threads
      ? allowedThreads(plan, threads.count ?? (await automaticThreads(plan)), this.#settings.notify)
      : 1;
    const workers = count > 1 ? new WorkerThreads(threads!.job, count) : undefined;
    const checkpoints = this.#settings.checkpoints && { ...this.#settings.checkpoints, signature };
    const job = (this.job = new Job(plan, { ...this.#settings, checkpoints, deadLetters, clock, workers }));
    const observer = (this.observer = new Observer(plan, job, this.#watchOptions, this.#settings.notify));
    const stop = (): void => job.stop(signal!.reason);
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    try {
      await observer.during(() => runUntilInterrupted(job), workers, signal);
    } catch (error) {
      // `| head` has all it wants. That is no failure, unless it leaves another sink short.
      const printsOnly = [...plan.steps.keys()].every(
        (node) => node.kind !== "forEach" && (node.kind !== "sink" || writesToStdout(node.sink)),
      );
      this.outputClosed = error instanceof OutputClosed && printsOnly;
      if (!this.outputClosed) throw error;
    } finally {
      signal?.removeEventListener("abort", stop);
    }
    return job.ledger();
  }

  /** @internal The plan of the sinks that were added since the last call. */
  takePlan(): Plan {
    return makePlan(this.#builder.sinks.splice(0), this.#builder.uids, this.#mode, this.#order);
  }

  /** The ledger so far, also after a stop or a failure. Undefined before `execute`. */
  ledger(): Ledger | undefined {
    return this.job?.ledger();
  }

  /** Watermarks, held state, and which input each step waits for. Undefined before `execute`. */
  status(): JobStatus | undefined {
    return this.job?.status();
  }

  /** The likely causes of few matches, and the cure for late records. Empty where there is no evidence. */
  async hints(): Promise<Hint[]> {
    return (await this.observer?.hints()) ?? [];
  }

  /** The verdicts so far on the key of the option `explain`. Undefined without it, and before `execute`. */
  async explanation(): Promise<Explanation | undefined> {
    return this.observer?.explanation();
  }

  /** The numbers that the metrics endpoint serves. Unlike `status`, it is cheap. Undefined before `execute`. */
  async metrics(): Promise<Metrics | undefined> {
    return this.observer?.metrics();
  }
}
