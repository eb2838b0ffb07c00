import { type Batch, batchOf, END_OF_TIME, type Message } from "../../data/batch.js";
import { Substream } from "../../data/substream.js";
import type { Emission } from "../operator.js";
import type { Restart } from "./restart.js";
import type { KeyedLogic, KeyedOperator, KeyedScope } from "./scope.js";

type SavedStep = [watermarkMs: number, outputWatermarkMs: number, hasEnded?: true];

export interface StepSettings {
  /** Late records are behind the watermark by nature, so their stream has none. */
  readonly sideIsTimed: boolean;
  readonly takesChunks: boolean;
  readonly feedsSession: boolean;
  readonly restart: Restart | undefined;
}

/** Runs keyed logic over one merged substream: each record after the watermark before it, pausing whenever output is full. */
export class KeyedStep implements KeyedOperator {
  readonly stateName = "watermarks";
  readonly substream: Substream;
  readonly takesChunks: boolean;

  private inputIdle = false;
  private isRestored = false;
  private hadEnded = false;
  /** The watermark from before the end of input. An input may have more after a restart, so checkpoints never hold the end. */
  private lastWatermarkMs = -Infinity;

  constructor(
    readonly scope: KeyedScope,
    readonly logic: KeyedLogic,
    protected readonly settings: StepSettings,
  ) {
    this.takesChunks = settings.takesChunks;
    this.substream = logic.output.substream = new Substream([]);
    this.holdBack();
    scope.side.substream = new Substream([this.substream]);
    if (scope.tracksOwed) this.substream.ownQuietLagMs = () => (this.mayGiveMore ? Infinity : this.substream.lagMs);
  }

  /** Whether a result waits for the watermark or for a table. Finding out may take a scan of the timers. */
  protected get owesResults(): boolean {
    return this.scope.owedFromMs < Infinity || this.logic.waitingForMs() < Infinity;
  }

  /** Whether a result may come though the input stays silent. */
  protected get mayGiveMore(): boolean {
    return this.scope.wakeAtMs < Infinity || this.owesResults;
  }

  *receive(message: Message): Generator<Emission> {
    if (message.kind === "batch") {
      this.inputIdle = message.idle;
      if (this.substream.idle && !message.idle) yield* this.wake();
      if (this.scope.keys.isShortOf(message.values.length)) for (const _ of this.scope.keys.sweep()) yield this.pause();
      this.begin(message);
      for (let index = 0; (index = this.consume(message, index)) < message.values.length;) yield* this.flush();
      yield* this.advanceTo(message.watermarkMs);
      this.logic.state.compact?.(message);
      for (const _ of this.scope.keys.compact(this.scope.context.memory)) yield this.pause();
      return;
    }
    if (message.kind === "open") this.substream.upstream.push(message.substream);
    else yield* this.end();
    yield* this.announce(message.kind);
  }

  *onStart(): Generator<Emission> {
    if (!this.isRestored) return;
    // The earlier run's end counted as unmatched the records that are now held again.
    for (const ledger of this.hadEnded ? this.scope.ledgers : []) ledger.unmatched -= ledger.held;
    this.holdBack();
    this.scope.dueMs = -Infinity;
    yield* this.advanceTo(this.scope.watermarkMs);
  }

  save(): SavedStep {
    const { watermarkMs, outputWatermarkMs } = this.scope;
    if (watermarkMs < END_OF_TIME) return [watermarkMs, outputWatermarkMs];
    return [this.settings.restart?.watermarkMs ?? this.lastWatermarkMs, outputWatermarkMs, true];
  }

  /** The threads' input watermarks differ only if the input had ended. */
  restore(saved: readonly unknown[]): void {
    const threads = saved as SavedStep[];
    this.scope.watermarkMs = Math.max(...threads.map(([inputMs]) => inputMs));
    this.scope.outputWatermarkMs = Math.min(...threads.map(([, outputMs]) => outputMs));
    this.hadEnded = threads.some(([, , hasEnded]) => hasEnded);
    this.isRestored = true;
  }

  *onClock(): Generator<Emission> {
    const { scope } = this;
    scope.tickMs = Math.max(scope.tickMs, scope.context.clock.nowMs());
    if (scope.tickMs < scope.wakeAtMs) return;
    scope.dueMs = -Infinity;
    yield* this.advanceTo(scope.watermarkMs);
  }

  wakeAtMs(): number {
    return this.scope.wakeAtMs;
  }

  *advanceTo(watermarkMs: number): Generator<Emission> {
    const { scope, logic } = this;
    logic.endBatch?.(watermarkMs);
    while (!this.reach(watermarkMs)) yield* this.flush();
    logic.state.recount?.();
    // The next step must wait for results that are still to come, or they would be late there.
    const idle = this.inputIdle && !this.owesResults;
    yield* logic.output.finish({ substream: this.substream, watermarkMs: scope.outputWatermarkMs, idle });
    if (!scope.sideIsRead) return;
    const sideWatermarkMs = this.settings.sideIsTimed ? scope.outputWatermarkMs : -Infinity;
    for (const message of scope.side.finish({ substream: scope.side.substream, watermarkMs: sideWatermarkMs, idle })) {
      yield { kind: "side", message };
    }
  }

  /** Opens or closes both outputs. */
  protected *announce(kind: "open" | "close"): Generator<Emission> {
    yield { kind, substream: this.substream };
    yield { kind: "side", message: { kind, substream: this.scope.side.substream } };
  }

  private *end(): Generator<Emission> {
    const { scope, logic } = this;
    const { restart } = this.settings;
    this.lastWatermarkMs = scope.watermarkMs;
    if (restart) {
      logic.releaseOverdue?.();
      restart.watermarkMs = this.lastWatermarkMs;
      scope.restart = restart;
    }
    scope.dueMs = -Infinity;
    yield* this.advanceTo(END_OF_TIME);
    logic.output.end?.();
    // What stays for a restart has had no partner in this run.
    for (const ledger of restart ? scope.ledgers : []) {
      ledger.unmatched += ledger.held;
      ledger.held = 0;
    }
  }

  /** All branches after the step must stop being idle before one of them gets results, or it would leave the others behind. */
  private *wake(): Generator<Emission> {
    const awake = (substream: Substream): Batch =>
      batchOf({ substream, watermarkMs: substream.watermarkMs, idle: false });
    yield awake(this.substream);
    if (this.scope.sideIsRead) yield { kind: "side", message: awake(this.scope.side.substream) };
  }

  private begin(batch: Batch): void {
    const { keys, watcher } = this.scope;
    watcher?.arriving(batch);
    if (batch.values.length === 0) return;
    keys.lookUp(batch);
    this.logic.begin?.(batch, keys.ids);
    if (batch.nanos) this.holdBack();
  }

  private holdBack(): void {
    // A result 1 ms ahead of the watermark is on time, but a session that it touches would have fired without it.
    this.substream.lagMs = this.logic.holdBackMs + (this.settings.feedsSession ? 1 : 0);
  }

  /** Returns the index of the first record that it could not take yet. */
  private consume(batch: Batch, from: number): number {
    const { logic, scope } = this;
    const { output } = logic;
    const { ledgers, side } = scope;
    const { ids } = scope.keys;
    const { watermarks, sides } = batch;
    const { length } = batch.values;
    let index = from;
    while (index < length) {
      // Most records find all as the one before left it.
      const isSettled = index > from && watermarks[index] <= scope.watermarkMs && scope.dueMs > scope.watermarkMs;
      if (isSettled ? output.full || side.full : !this.reach(watermarks[index])) break;
      const end = logic.store ? logic.store(batch, index, ids) : index;
      if (end > index) {
        this.reach(watermarks[end - 1]);
        index = end;
      } else {
        ledgers[sides[index]].received++;
        logic.accept(batch, index, ids[index++]);
      }
    }
    return index;
  }

  /** False if the output must be flushed first. */
  private reach(watermarkMs: number): boolean {
    const { scope, logic } = this;
    const { output } = logic;
    if (output.full || scope.side.full) return false;
    if (watermarkMs > scope.watermarkMs) scope.watermarkMs = watermarkMs;
    if (scope.dueMs <= scope.watermarkMs) {
      logic.fire();
      if (output.full || scope.wantsPause) return false;
    }
    if (scope.holdsOutput) return true;
    // The end travels as `close`. As a watermark it would end time for idle inputs of the next step too.
    const outputMs = Math.min(scope.watermarkMs, scope.owedFromMs) - this.substream.lagMs;
    if (outputMs > scope.outputWatermarkMs && scope.watermarkMs !== END_OF_TIME) scope.outputWatermarkMs = outputMs;
    return true;
  }

  /** It repeats what the substream last carried, and lets the event loop turn. */
  private pause(): Batch {
    return batchOf({ substream: this.substream, watermarkMs: this.substream.watermarkMs, idle: this.substream.idle });
  }

  private *flush(): Generator<Emission> {
    yield* this.logic.output.flush();
    for (const message of this.scope.side.flush()) yield { kind: "side", message };
    if (!this.scope.wantsPause) return;
    this.scope.wantsPause = false;
    this.logic.state.recount?.();
    yield this.pause();
  }
}
