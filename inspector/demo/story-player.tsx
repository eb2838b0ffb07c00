import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { DemoAction } from "../../src/observe/inspector/protocol.js";
import { STORIES } from "./stories.js";

const STEP_MS = 3500;

export function StoryPlayer({ act }: { act: (action: DemoAction) => Promise<boolean> }): VNode {
  const [number, setNumber] = useState(0);
  const [sent, setSent] = useState(0);
  const [isPlaying, setPlaying] = useState(false);
  const [isBusy, setBusy] = useState(false);
  const { settings, steps } = STORIES[number];

  const step = async (): Promise<void> => {
    if (isBusy) return;
    setBusy(true);
    const at = sent % steps.length;
    const [side, line] = steps[at];
    const isSent =
      (at > 0 || (await act({ action: "restart", settings, clear: true }))) &&
      (await act({ action: "send", side, line }));
    setSent(isSent ? at + 1 : 0);
    if (!isSent || at + 1 === steps.length) setPlaying(false);
    setBusy(false);
  };
  useEffect(() => {
    const timer = isPlaying && !isBusy ? setTimeout(() => void step(), STEP_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isPlaying, isBusy, sent]);
  const choose = (chosen: number): void => {
    setNumber(chosen);
    setSent(0);
    setPlaying(false);
  };
  const togglePlay = (): void => {
    setPlaying(!isPlaying);
    if (!isPlaying) void step();
  };

  return (
    <div class="toolbar story">
      <label>
        Story
        <select value={number} onChange={({ currentTarget }) => choose(Number(currentTarget.value))}>
          {STORIES.map(({ title }, at) => (
            <option value={at}>{title}</option>
          ))}
        </select>
      </label>
      <button class="primary" onClick={togglePlay}>
        {isPlaying ? "Stop" : "Play"}
      </button>
      <button onClick={() => void step()}>Next line</button>
      <p class="caption grow" aria-live="polite">
        {sent === 0 ? (
          <span class="muted">Play a story, or type lines of your own. They go through the real engine.</span>
        ) : (
          <>
            <span class="pill">{`${sent} of ${steps.length}`}</span> {steps[sent - 1][2]}
          </>
        )}
      </p>
    </div>
  );
}
