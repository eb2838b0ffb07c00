import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TimelineView } from "../../src/observe/inspector/protocol.js";
import { Card } from "../card.js";
import { countText } from "../format.js";
import { Chart } from "./chart.js";
import { GlyphIcon } from "./glyph.js";
import { type Span, spanToFit, zoomed } from "./layout.js";

interface TimelineProps {
  readonly timeline: TimelineView;
  readonly joins: readonly string[];
  readonly join: number;
  readonly filter: string;
  readonly chosen: number | undefined;
  readonly isLesson: boolean;
  readonly onJoin: (join: number) => void;
  readonly onFilter: (key: string) => void;
  readonly onChoose: (id: number) => void;
}

function countNote({ marks, isSampled }: TimelineView, filter: string): string {
  if (marks.length === 0)
    return filter === "" ? "No record has reached the join yet." : "No record that was kept has such a key.";
  const count = `${countText(marks.length)} ${marks.length === 1 ? "record" : "records"}`;
  return isSampled ? `A sample: ${count}. Type a whole key to follow it from now on.` : count;
}

export function TimelineCard(props: TimelineProps): VNode {
  const { joins, join, filter, chosen, isLesson, onJoin, onFilter, onChoose } = props;
  const [paused, setPaused] = useState<TimelineView>();
  const [ownSpan, setSpan] = useState<Span>();
  const timeline = paused
    ? { ...paused, marks: paused.marks.filter(({ key }) => (key ?? "").toLowerCase().includes(filter.toLowerCase())) }
    : props.timeline;
  const span = ownSpan ?? spanToFit(timeline, isLesson);
  const chosenMs = timeline.marks.find(({ id }) => id === chosen)?.time;
  return (
    <Card title="Timeline" note={timeline.rule} kind="timeline">
      <div class="toolbar">
        {joins.length > 1 && (
          <select
            aria-label="Join to show"
            value={join}
            onChange={({ currentTarget }) => onJoin(Number(currentTarget.value))}
          >
            {joins.map((name, at) => (
              <option value={at}>{name}</option>
            ))}
          </select>
        )}
        <input
          type="search"
          aria-label="Filter by key"
          placeholder="Filter by key"
          value={filter}
          onInput={({ currentTarget }) => onFilter(currentTarget.value)}
        />
        <span class="muted grow">{countNote(timeline, filter)}</span>
        <button class={paused ? "primary" : ""} onClick={() => setPaused(paused ? undefined : props.timeline)}>
          {paused ? "Resume" : "Pause"}
        </button>
        <span class="joined">
          <button aria-label="Zoom out" onClick={() => setSpan(zoomed(span, 2, chosenMs))}>
            −
          </button>
          <button aria-label="Zoom in" onClick={() => setSpan(zoomed(span, 0.5, chosenMs))}>
            +
          </button>
          <button onClick={() => setSpan(undefined)}>Fit</button>
        </span>
      </div>
      <Chart timeline={timeline} span={span} chosen={chosen} onSpan={setSpan} onChoose={onChoose} />
      <div class="legend">
        {(["matched", "waiting", "unmatched", "late"] as const).map((state) => (
          <span>
            <GlyphIcon state={state} /> {state}
          </span>
        ))}
        <span class="spacer" />
        <span id="chart-keys" class="muted">
          Arrow keys pick a record. <kbd>+</kbd> <kbd>−</kbd> <kbd>0</kbd> zoom. Drag to move.
        </span>
      </div>
    </Card>
  );
}
