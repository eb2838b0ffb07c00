import type { MessagePort } from "node:worker_threads";
import type { SavedPartition, SavedThread } from "../checkpoints/manifest.js";
import { BATCH_SIZE, END_OF_TIME, type Message } from "../core/batch.js";
import type { Clock } from "../core/clock.js";
import type { Ledger } from "../core/ledger.js";
import type { RowFormat } from "../core/pack.js";
import type { DeadLetter } from "../core/set-aside.js";
import type { ReadContext } from "../core/source.js";
import { ClockFollower } from "../operators/clock-follower.js";
import type { StepContext } from "../operators/operator.js";
import type { Plan, Step } from "../plan/plan.js";
import { Memory } from "../storage/memory.js";
import { RecordCodec } from "../storage/records.js";
import { Mesh } from "../threads/mesh.js";
import type { Feed, Place } from "./feed.js";
import { Graph } from "./graph.js";
import { Pacer } from "./pacer.js";
import type { Assignment } from "./partitions.js";
import { Pump } from "./pump.js";
import { ReadOrder } from "./read-order.js";
import { type ErrorPolicy, SetAside } from "./set-aside.js";
import { ShardState } from "./shard-state.js";
import { Sources } from "./sources.js";
import { StallWatch } from "./stall-watch.js";
import { type JobStatus, ledgerOf, statusOf } from "./status.js";

const TICK_MS = 100;

/** Plain data, the same for every thread. */
export interface ShardSettings {
  readonly onError: ErrorPolicy;
  readonly followClockAfterMs: number;
  /** For one thread. */
  readonly memoryLimitBytes: number;
  readonly tempDir: string;
}

/** What a shard needs of the thread that it runs on. */
export interface ShardHost {
  readonly thread: number;
  /** By thread. Empty if there is only this one. */
  readonly ports: readonly (MessagePort | undefined)[];
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly layoutOf: (spec: unknown) => RowFormat;
  readonly notify: (notice: string) => void;
  /** `first` tells where the thread's first letter came from and why. */
  readonly writeLetters: (letters: DeadLetter[], first: string) => Promise<void>;
  /** Called several times a second in a streaming job, between batches. */
  readonly onTick?: () => Promise<void> | undefined;
}

/** How a paused shard stands once it has nothing to do. */
export interface Settled {
  readonly sent: number;
  readonly handled: number;
  /** Of its keyed steps. */
  readonly watermarks: readonly number[];
  readonly ledger: Ledger;
}

/** The part of a shard that the job steers, on its own thread or from afar. */
export type ShardControl = Pick<
  Shard,
  "open" | "restore" | "run" | "resume" | "untilSourcesEnd" | "addPartition" | "settle" | "save" | "commitSources"
>;

/** One thread's part of a running job. It takes one batch at a time all the way to the sinks, or to another thread. */
export class Shard {
  readonly pacer: Pacer;
  readonly graph: Graph;
  readonly setAside: SetAside;
  readonly mesh: Mesh | undefined;
  readonly memory: Memory;
  readonly sources: Sources;
  private readonly follower: ClockFollower;
  readonly pump: Pump;
  private readonly state: ShardState;
  readonly readOrder: ReadOrder;
  private readonly stallWatches: readonly StallWatch[];
  private readonly origins = new Float64Array(BATCH_SIZE);
  private nextTickMs = 0;
  private paused = false;
  private started = false;
  private onSourcesEnd: (() => void) | undefined;
  private settling: { watermarks: readonly number[] | undefined; resolve: (settled: Settled) => void } | undefined;
  private saving: Promise<SavedThread> | undefined;
  private savedPartitions = new Map<number, SavedPartition>();

  constructor(
    private readonly plan: Plan,
    settings: ShardSettings,
    private readonly host: ShardHost,
  ) {
    const { thread, ports, clock, signal } = host;
    const codec = new RecordCodec(host.layoutOf);
    const pacer = (this.pacer = new Pacer(clock, signal));
    this.mesh = ports.length > 0 ? new Mesh(thread, ports, codec, pacer.wake) : undefined;
    this.memory = new Memory(codec, settings.memoryLimitBytes, settings.tempDir);
    const memoryLimitBytes = plan.mode === "batch" && !this.mesh ? settings.memoryLimitBytes : undefined;
    this.sources = new Sources(plan, thread, pacer, signal, { notify: host.notify, memoryLimitBytes });
    this.setAside = new SetAside(host.writeLetters, this.sources, settings.onError);
    this.follower = new ClockFollower(settings.followClockAfterMs, clock, pacer.quietMs, this.mesh);
    this.graph = new Graph(plan, (step) => this.contextOf(step), this.follower, this.mesh);
    this.pump = new Pump(this.graph, pacer, this.setAside, this.mesh);
    this.state = new ShardState(this.graph, codec, thread, ports.length || 1);
    const waiting = plan.mode === "streaming" ? this.graph.keyed.filter((chain) => chain.usesEventTime) : [];
    const merges = new Set(waiting.flatMap(({ entries }) => entries.map(({ merge }) => merge)));
    this.readOrder = new ReadOrder(plan.mode, [...merges], plan.live);
    this.stallWatches = plan.live ? waiting.map((chain) => new StallWatch(chain)) : [];
    this.mesh?.listen("place", ([number, place]: [number, Place]) => (this.sources.all[number].place = place));
    this.pause();
  }

  open(partitions: readonly Assignment[], checkpoints: ReadContext["checkpoints"]): Promise<void> {
    if (this.plan.live && this.graph.keyed.some(({ node }) => "join" in node)) this.memory.files.checkWritable();
    return this.sources.open(partitions, checkpoints);
  }

  restore(dir: string, threads: readonly SavedThread[]): Promise<void> {
    return this.state.restore(dir, threads);
  }

  /** Works until the job is stopped, and then rejects. It starts paused. */
  async run(): Promise<never> {
    const { pump, pacer, mesh } = this;
    mesh?.start();
    await pump.passToAll(({ operator }) => operator.onOpen?.());
    while (this.sources.added.length > 0) await this.openLane();
    await this.state.passQueued(pump);
    await pump.passToAll(({ operator }) => operator.onStart?.());
    for (;;) {
      const woken = pacer.wakes;
      const served = mesh !== undefined && (await pump.serve());
      const work = this.paused ? this.workWhilePaused(served) : this.work();
      if (work) await work;
      else if (!served && pacer.wakes === woken) await this.rest();
    }
  }

  resume(): void {
    if (!this.started) this.sources.start();
    this.started = true;
    this.paused = false;
    this.pacer.unblock();
    this.pacer.wake();
  }

  untilSourcesEnd(): Promise<void> {
    return new Promise((resolve) => (this.onSourcesEnd = resolve));
  }

  addPartition(assignment: Assignment): void {
    this.sources.addLater(assignment);
  }

  /** Pauses reading and the clock. With `watermarks`, it first moves its keyed steps up to them. */
  settle(watermarks?: readonly number[]): Promise<Settled> {
    this.pause();
    this.pacer.wake();
    return new Promise((resolve) => (this.settling = { watermarks, resolve }));
  }

  /** Call only once all threads have settled. Without `checkpoint`, it only notes the positions. */
  async save(checkpoint?: {
    dir: string;
    number: number;
  }): Promise<[Map<number, SavedPartition>, SavedThread | undefined]> {
    this.savedPartitions = this.sources.save();
    this.saving = checkpoint && this.state.save(checkpoint.dir, checkpoint.number);
    return [this.savedPartitions, await this.saving];
  }

  /** The folder must stay locked while a save that was cut short still writes. */
  async untilSaved(): Promise<void> {
    await Promise.allSettled([this.saving]);
  }

  commitSources(): Promise<void> {
    return this.sources.commit(this.savedPartitions);
  }

  close(): void {
    this.sources.close();
    this.mesh?.close();
    this.memory.files.close();
  }

  ledger(): Ledger {
    // So that no report or checkpoint depends on how many were overdue.
    for (const { step } of this.graph.keyed) step.logic.releaseOverdue?.();
    return ledgerOf(this.plan, this.sources, this.graph, this.setAside);
  }

  status(): JobStatus {
    return statusOf(this.sources, this.graph, this.readOrder.paused(), this.memory);
  }

  /** The epoch time at which a processing-time window or timer may next be due. */
  wakeAtMs(): number {
    let wakeAtMs = Infinity;
    for (const { operator } of this.graph.vertices) wakeAtMs = Math.min(wakeAtMs, operator.wakeAtMs?.() ?? Infinity);
    return wakeAtMs;
  }

  /** Makes the shard look at the clock before it reads on. */
  tickSoon(): void {
    this.nextTickMs = -Infinity;
    this.pacer.wake();
  }

  private contextOf(step: Step): StepContext {
    return {
      name: step.name,
      clock: this.host.clock,
      signal: this.host.signal,
      memory: this.memory,
      quietMs: this.pacer.quietMs,
      partitionOf: (origin) => this.sources.feedOf(origin),
      fail: (error, record, origin) => this.setAside.fail(step.name, error, record, [origin], step.readsResults),
      failOnResult: (error, result, origins) => this.setAside.fail(step.name, error, result, origins, true),
      setAsideLate: (...late) => this.setAside.late(step.name, ...late),
    };
  }

  private pause(): void {
    if (!this.paused) this.pacer.block();
    this.paused = true;
  }

  private work(): Promise<void> | undefined {
    const { sources } = this;
    if (sources.added.length > 0) return this.openLane();
    if (sources.haveEnded) this.onSourcesEnd?.();
    if (!this.isDone && this.untilTickMs() <= 0) return this.tick();
    const feed = this.readOrder.next(sources.reading, this.pacer.quietMs());
    return feed && this.read(feed);
  }

  private get isDone(): boolean {
    return !this.mesh && this.sources.haveEnded;
  }

  private workWhilePaused(mayHaveParcels: boolean): Promise<void> | undefined {
    const { settling, mesh, graph } = this;
    const owing = this.sources.reading.find((feed) => feed.owesPosition);
    if (owing) return owing.ready ? this.read(owing) : undefined;
    if (!settling || mayHaveParcels) return undefined;
    if (settling.watermarks) return this.raiseWatermarks(settling.watermarks);
    this.pump.flush();
    this.settling = undefined;
    const watermarks = graph.keyed.map(({ step }) => step.scope.watermarkMs);
    settling.resolve({ sent: mesh?.sent ?? 0, handled: mesh?.handled ?? 0, watermarks, ledger: this.ledger() });
    return undefined;
  }

  private async raiseWatermarks(watermarks: readonly number[]): Promise<void> {
    this.settling!.watermarks = undefined;
    for (const [at, { step, vertex }] of this.graph.keyed.entries()) {
      if (watermarks[at] < END_OF_TIME) await this.pump.pass(vertex, step.advanceTo(watermarks[at]));
    }
  }

  private rest(): Promise<void> {
    this.pump.flush();
    return this.paused || this.isDone ? this.pacer.untilWoken() : this.pacer.sleep(this.untilTickMs());
  }

  private openLane(): Promise<void> {
    const feed = this.sources.added.shift()!;
    this.sources.reading.push(feed);
    return this.send(feed, { kind: "open", lane: feed.lane });
  }

  private async read(feed: Feed): Promise<void> {
    const batch = feed.take(this.origins, (rejected, position) => this.setAside.reject(feed, rejected, position));
    if (feed.placeIsNews()) this.mesh?.tell("place", [feed.number, feed.place]);
    // Before the end is passed on, for that would fire every window.
    if (!batch) this.setAside.checkFirstRecords(feed, true);
    await this.send(feed, batch ?? { kind: "close", lane: feed.lane });
    this.setAside.checkFirstRecords(feed, false);
    if (batch) feed.request();
    else this.sources.ended(feed);
  }

  private send(feed: Feed, message: Message): Promise<void> {
    return this.pump.pass(this.graph.vertexOf(this.sources.nodeOf(feed)), [message]);
  }

  private untilTickMs(): number {
    if (this.plan.mode === "batch") return TICK_MS;
    if (this.sources.fellBehind) return 0;
    const { clock } = this.host;
    return Math.min(this.nextTickMs - clock.elapsedMs(), this.wakeAtMs() - clock.nowMs());
  }

  private async tick(): Promise<void> {
    const { pacer } = this;
    const { clock, notify, onTick } = this.host;
    // Input that came while the event loop was held up needs these turns to reach its feed, and is not silence.
    if (!this.sources.fellBehind) for (let turn = 0; turn < 3; turn++) await pacer.turn();
    this.sources.fellBehind = false;
    this.nextTickMs = clock.elapsedMs() + TICK_MS;
    this.follower.tellOtherThreads();
    await this.pump.passToAll(({ operator }) => operator.onClock?.());
    for (const watch of this.stallWatches) {
      const notice = watch.check(pacer.quietMs());
      if (notice) notify(notice);
    }
    const hostWork = onTick?.();
    if (hostWork) await pacer.blockedOn(hostWork);
  }
}
