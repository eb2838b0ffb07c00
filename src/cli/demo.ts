import { spawn } from "node:child_process";
import { startDemo } from "../demo/index.js";
import { untilInterrupted } from "./signals.js";

export interface DemoFlags {
  readonly port: number;
  readonly open: boolean;
}

/** If there is no browser, the printed address will do. */
function openBrowser(url: string): void {
  const opener = { darwin: "open", win32: "explorer" }[process.platform as string] ?? "xdg-open";
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

export async function demo({ port, open }: DemoFlags): Promise<void> {
  const interrupted = untilInterrupted();
  const { url, close } = await startDemo({ port });
  console.error("%s", `The demo is at ${url}\nPress Ctrl-C to end it.`);
  if (open && process.stderr.isTTY) openBrowser(url);
  await interrupted;
  await close();
}
