import type { VNode } from "preact";
import type { DemoView } from "../../src/observe/inspector/protocol.js";
import { Card, Scroller } from "../card.js";
import { countText } from "../format.js";

export function Results({ demo: { results, resultCount } }: { demo: DemoView }): VNode {
  return (
    <Card title="Results" note={resultCount > 0 && `${countText(resultCount)}, the newest first`}>
      {results.length === 0 ? (
        <p class="empty">Nothing has come out yet.</p>
      ) : (
        <Scroller label="Rows">
          <ol class="results code">
            {results.toReversed().map((result) => (
              <li>{result}</li>
            ))}
          </ol>
        </Scroller>
      )}
    </Card>
  );
}
