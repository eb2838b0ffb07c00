import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { View } from "../src/observe/inspector/protocol.js";
import { spanText } from "./format.js";

const STATES = {
  starting: "◌ Starting",
  running: "● Running",
  finished: "✓ Finished",
  stopped: "■ Stopped",
  failed: "✕ Failed",
};

function ThemeButton(): VNode {
  const [isDark, setDark] = useState(matchMedia("(prefers-color-scheme: dark)").matches);
  const toggle = (): void => {
    document.documentElement.dataset.theme = isDark ? "light" : "dark";
    setDark(!isDark);
  };
  return <button onClick={toggle}>{isDark ? "Light theme" : "Dark theme"}</button>;
}

export function Header({ view, isLost }: { view: View | undefined; isLost: boolean }): VNode {
  const uptimeMs = view && (view.uptimeMs < 1000 ? view.uptimeMs : view.uptimeMs - (view.uptimeMs % 1000));
  return (
    <header>
      <img src="icon.svg" alt="" width="28" height="28" />
      <h1>
        Watersmeet <span>{view?.demo ? "demo" : "inspector"}</span>
      </h1>
      {view && (
        <>
          <span class={`pill ${isLost ? "" : view.state}`} role="status">
            {isLost ? "○ Not connected" : STATES[view.state]}
          </span>
          <span class="muted">
            {view.ledger.mode} mode · {view.threads} {view.threads === 1 ? "thread" : "threads"} · {spanText(uptimeMs!)}
          </span>
        </>
      )}
      <span class="spacer" />
      <ThemeButton />
    </header>
  );
}
