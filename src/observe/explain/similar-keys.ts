// Keys that only look alike. They cost rows even where most records match, so any join may draw this hint.
import { SIDE_NAMES } from "../../data/batch.js";
import type { JoinLedger } from "../../data/ledger.js";
import { countText, listText } from "../../util/words.js";
import { FEW, hasFewMatches, missesMany } from "./few-matches.js";
import { differencesOf, folded, keyText } from "./key-text.js";
import type { JoinSample } from "./sample.js";

/** Ids in which case counts also look alike by chance: across the sides about twice as often as within one. */
const BEYOND_CHANCE = 4;

export function similarKeysText(ledger: JoinLedger, { sides }: JoinSample): string | undefined {
  const keys = sides.map(({ firstKeys }) => new Set(firstKeys.filter((key) => key !== null).map(keyText)));
  const byLook = keys.map((own) => new Map([...own].map((key) => [folded(key), key])));
  const [lefts, rights] = SIDE_NAMES.map((name, side) =>
    [...(missesMany(ledger[name]) ? keys[side] : [])].flatMap((key) => {
      const other = keys[side ^ 1].has(key) ? undefined : byLook[side ^ 1].get(folded(key));
      return other === undefined ? [] : [differencesOf(key, other)];
    }),
  );
  const [side, alike] = lefts.length >= rights.length ? [0, lefts] : [1, rights];
  const alikeWithinSide = Math.min(...keys.map(({ size }, each) => size - byLook[each].size));
  const least = Math.max(
    hasFewMatches(ledger) ? 1 : 2,
    Math.min(keys[0].size, keys[1].size) * FEW,
    alikeWithinSide * BEYOND_CHANCE,
  );
  if (alike.length < least) return undefined;
  return (
    `Of the first ${countText(keys[side].size, `${SIDE_NAMES[side]} key`)}, ${alike.length} would equal ` +
    `a ${SIDE_NAMES[side ^ 1]} key but for ${listText([...new Set(alike.flat())])}. Write the keys of both sides in one way.`
  );
}
