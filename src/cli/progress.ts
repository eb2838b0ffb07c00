import type { Environment } from "../api/environment.js";
import { printable } from "../util/errors.js";
import type { Verdict } from "../observe/explain/verdict.js";
import { logEntry } from "../observe/monitoring/log.js";

const FIRST_AFTER_MS = 1000;
const EVERY_MS = 250;

/** JSON leaves some characters as they are that a terminal would obey. */
export function writeJsonLine(entry: object): void {
  console.error("%s", printable(JSON.stringify(entry)));
}

type Followed = Pick<Environment, "ledger"> & Partial<Pick<Environment, "observer">>;

/** Standard error while a job runs. On a terminal, one line there shows how far the job has come. */
export class Progress {
  logsJson = false;
  private env: Followed | undefined;
  private timer: NodeJS.Timeout | undefined;
  private line: { (text: string): void; clear(): void } | undefined;

  follow(env: Followed): void {
    this.env = env;
    if (!process.stderr.isTTY || this.logsJson) return;
    const startMs = performance.now();
    this.timer = setTimeout(() => {
      void import("log-update").then(({ createLogUpdate }) => {
        if (!this.timer) return;
        this.line = createLogUpdate(process.stderr, { showCursor: true });
        this.timer = setInterval(() => this.show(env, performance.now() - startMs), EVERY_MS);
        this.clearBeforeOutput();
      });
    }, FIRST_AFTER_MS);
  }

  say(text: string): void {
    if (this.logsJson) return writeJsonLine(logEntry("info", "notice", text.replace(/^watersmeet: /, "")));
    this.line?.clear();
    console.error("%s", text);
  }

  /** As text, the verdicts at the end go under the ledger instead. */
  tell(verdict: Verdict): void {
    if (this.logsJson) writeJsonLine({ ...logEntry("info", "notice", verdict.text), event: "verdict", verdict });
    else if (!this.env?.observer?.watch.outcome) {
      void import("../observe/explain/verdict-text.js").then(({ newsText }) => this.say(newsText(verdict)));
    }
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.line?.clear();
  }

  private show(env: Followed, elapsedMs: number): void {
    const ledger = env.ledger();
    if (!ledger) return;
    const total = (counts: number[]): string => counts.reduce((sum, count) => sum + count, 0).toLocaleString("en-US");
    const read = total(ledger.sources.map((source) => source.read));
    const written = total(ledger.sinks.map((sink) => sink.written));
    this.line?.(
      `${Math.round(elapsedMs / 1000)} s: ${read} read, ${written} written, ${ledger.deadLetters.count} set aside`,
    );
  }

  /** Redrawing the line would otherwise erase a result that had come between. */
  private clearBeforeOutput(): void {
    if (!process.stdout.isTTY) return;
    const write = process.stdout.write.bind(process.stdout);
    process.stdout.write = (...args: unknown[]): boolean => {
      this.line?.clear();
      return write(...(args as Parameters<typeof write>));
    };
  }
}
