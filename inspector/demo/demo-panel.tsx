import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { DemoAction, DemoSettings, DemoView } from "../../src/observe/inspector/protocol.js";
import { spanText } from "../format.js";
import { post } from "../server.js";
import { StoryPlayer } from "./story-player.js";

const KINDS = { tumbling: "Tumbling", sliding: "Sliding", session: "Session", interval: "Interval", asof: "As-of" };
const TYPES = {
  inner: "Inner",
  left: "Left outer",
  right: "Right outer",
  full: "Full outer",
  semi: "Semi",
  anti: "Anti",
};
const OUT_OF_ORDERNESS_MS = [0, 1000, 2000, 3000, 5000];

type Act = (action: DemoAction) => Promise<boolean>;

function LineInput({ side, example, act }: { side: "left" | "right"; example: string; act: Act }): VNode {
  const [line, setLine] = useState("");
  const submit = async (): Promise<void> => {
    // Emptied at once, for the learner may be typing the next line before the answer comes.
    setLine("");
    if (!(await act({ action: "send", side, line }))) setLine((typed) => typed || line);
  };
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    void submit();
  };
  return (
    <form class={`line side-${side === "left" ? 0 : 1}`} onSubmit={onSubmit}>
      <label>
        {side === "left" ? "Left line" : "Right line"}
        <input
          class="code"
          value={line}
          placeholder={`key,value,time such as ${example}`}
          autocomplete="off"
          spellcheck={false}
          onInput={({ currentTarget }) => setLine(currentTarget.value)}
        />
      </label>
      <button aria-label={`Send to the ${side}`}>Send</button>
    </form>
  );
}

function Settings({ settings, act }: { settings: DemoSettings; act: Act }): VNode {
  const typesOf = (kind: string): string[] => Object.keys(TYPES).slice(0, kind === "asof" ? 2 : undefined);
  const change = (changed: object): void => {
    const next: DemoSettings = { ...settings, ...changed };
    const type = typesOf(next.kind).includes(next.type) ? next.type : "inner";
    void act({ action: "restart", settings: { ...next, type }, clear: false });
  };
  return (
    <>
      <span class="joined" role="group" aria-label="Kind of join">
        {Object.entries(KINDS).map(([kind, name]) => (
          <button aria-pressed={kind === settings.kind} onClick={() => change({ kind })}>
            {name}
          </button>
        ))}
      </span>
      <label>
        Type
        <select value={settings.type} onChange={({ currentTarget }) => change({ type: currentTarget.value })}>
          {typesOf(settings.kind).map((type) => (
            <option value={type}>{TYPES[type as DemoSettings["type"]]}</option>
          ))}
        </select>
      </label>
      <label>
        Out-of-orderness
        <select
          value={settings.outOfOrdernessMs}
          onChange={({ currentTarget }) => change({ outOfOrdernessMs: Number(currentTarget.value) })}
        >
          {OUT_OF_ORDERNESS_MS.map((ms) => (
            <option value={ms}>{ms === 0 ? "0 s" : spanText(ms)}</option>
          ))}
        </select>
      </label>
    </>
  );
}

interface DemoProps {
  readonly demo: DemoView;
  readonly hasEnded: boolean;
  readonly onChange: () => void;
}

export function DemoPanel({ demo: { settings }, hasEnded, onChange }: DemoProps): VNode {
  const [refusal, setRefusal] = useState<string>();
  const [starts, setStarts] = useState(0);
  const act: Act = async (action) => {
    const reason = await post(action);
    setRefusal(reason);
    onChange();
    return reason === undefined;
  };
  const startOver = (): void => {
    setStarts(starts + 1);
    void act({ action: "restart", settings, clear: true });
  };
  return (
    <section class="card demo" aria-label="Inputs">
      <div class="toolbar">
        <Settings settings={settings} act={act} />
        <span class="spacer" />
        <button disabled={hasEnded} onClick={() => void act({ action: "end" })}>
          End the input
        </button>
        <button onClick={startOver}>Start over</button>
      </div>
      <div class="lines">
        <LineInput side="left" example="ada,order,1" act={act} />
        <LineInput side="right" example="ada,payment,3" act={act} />
      </div>
      {refusal && (
        <p class="banner" role="alert">
          {refusal}
        </p>
      )}
      <StoryPlayer key={starts} act={act} />
    </section>
  );
}
