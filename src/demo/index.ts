// The entry point `watersmeet/demo`.
import { executorOf, hostedEnvironment } from "../api/environment.js";
import type { Channel } from "../connectors/memory/channel.js";
import { checkChoice } from "../util/arguments.js";
import { SIDE_NAMES } from "../data/batch.js";
import { nonNegativeMs } from "../time/duration.js";
import { UsageError } from "../util/errors.js";
import type { DemoAction, DemoSettings, DemoView } from "../observe/inspector/protocol.js";
import { type DemoHost, Site } from "../observe/inspector/site.js";
import { type DemoRecord, demoResults, parseLine, typedLines } from "./demo-job.js";
import type { Endpoint } from "../observe/monitoring/http.js";

const MOST_LINES = 500;
const MOST_RESULTS = 50;

function checkSettings(given: Partial<DemoSettings> | undefined): DemoSettings {
  const kind = checkChoice(given?.kind, ["tumbling", "sliding", "session", "interval", "asof"], "The join");
  const types = ["inner", "left", "right", "full", "semi", "anti"] as const;
  const type = checkChoice(given?.type, kind === "asof" ? types.slice(0, 2) : types, "The type");
  return { kind, type, outOfOrdernessMs: nonNegativeMs(given?.outOfOrdernessMs ?? NaN, "The out-of-orderness") };
}

function parseAction(body: string): Partial<DemoAction> {
  try {
    return { ...(JSON.parse(body) as object) };
  } catch {
    throw new UsageError("The request is not JSON.");
  }
}

/** Keeps the learner's lines, and runs them through a new job whenever the join changes. */
class Demo implements DemoHost {
  readonly site = new Site(this);
  private settings: DemoSettings = { kind: "tumbling", type: "inner", outOfOrdernessMs: 2000 };
  private lines: [side: number, record: DemoRecord][] = [];
  private results: string[] = [];
  private resultCount = 0;
  private inputs: Channel<DemoRecord>[] = [];
  private hasEnded = false;
  private controller = new AbortController();
  private running: Promise<unknown> = Promise.resolve();
  private turn: Promise<unknown> = Promise.resolve();

  view(): DemoView {
    return { settings: this.settings, results: this.results, resultCount: this.resultCount };
  }

  act(body: string): Promise<void> {
    const done = this.turn.then(() => this.perform(parseAction(body)));
    this.turn = done.catch(() => {});
    return done;
  }

  async restart(): Promise<void> {
    await this.stop();
    [this.results, this.resultCount, this.controller] = [[], 0, new AbortController()];
    this.inputs = SIDE_NAMES.map((side) => typedLines(`${side} input`));
    const env = hostedEnvironment({ inspect: true, deadLetters: () => {}, onNotice: () => {} }, { site: this.site });
    demoResults(env, this.inputs, this.settings)
      .forEach((result) => {
        this.resultCount++;
        this.results = [...this.results, result].slice(-MOST_RESULTS);
      })
      .uid("results");
    // The page shows how the job ended.
    this.running = env.execute({ signal: this.controller.signal }).catch(() => {});
    await executorOf(env).run!.job.subtask.scheduler.asleep();
    for (const [side, record] of this.lines) await this.inputs[side].send(record);
    if (this.hasEnded) await this.endInput();
  }

  async stop(): Promise<void> {
    this.controller.abort();
    await this.running;
  }

  private async perform(request: Partial<DemoAction>): Promise<void> {
    if (request.action === "send") return this.send(checkChoice(request.side, SIDE_NAMES, "The side"), request.line);
    if (request.action === "end") return this.endInput();
    if (request.action !== "restart") throw new UsageError("The action must be send, restart or end.");
    this.settings = checkSettings(request.settings);
    if (request.clear) [this.lines, this.hasEnded] = [[], false];
    await this.restart();
  }

  private async send(sideName: "left" | "right", line: unknown): Promise<void> {
    if (this.hasEnded) throw new UsageError("The input has ended. Start over to type more.");
    if (this.lines.length === MOST_LINES)
      throw new UsageError(`The demo takes ${MOST_LINES} lines. Start over to type more.`);
    const [side, record] = [SIDE_NAMES.indexOf(sideName), parseLine(typeof line === "string" ? line : "")];
    this.lines.push([side, record]);
    await this.inputs[side].send(record);
  }

  private async endInput(): Promise<void> {
    this.hasEnded = true;
    for (const input of this.inputs) input.close();
    await this.running;
  }
}

/** Serves a page on 127.0.0.1 that joins the lines typed into it. Port 0, the default, takes any free one. */
export async function startDemo({ port = 0 }: { readonly port?: number } = {}): Promise<Endpoint> {
  const demo = new Demo();
  const { url, close } = await demo.site.open(port);
  await demo.restart();
  return { url, close: () => close().then(() => demo.stop()) };
}
