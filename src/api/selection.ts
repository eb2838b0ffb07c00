// Turns the arguments of `select` into a projection.
import { ALL_FIELDS, type Projection, type ProjectionItem } from "../data/projection.js";
import { quoted, UsageError } from "../util/errors.js";
import { isPlainObject } from "../util/plain-data.js";

/** What `select` can pick from: the pairs of a join, with or without a window, or the records of one stream. */
export type Selectable = "pairs" | "windowPairs" | "records";

function itemOf(name: string | undefined, path: unknown, from: Selectable): ProjectionItem {
  const refuse = (fault: string): UsageError => new UsageError(`select cannot give ${quoted(String(path))}: ${fault}.`);
  if (Array.isArray(path)) throw refuse("give each path as an argument of its own, and no array");
  if (typeof path !== "string" || path === "") throw refuse("it needs the path of a field");
  const [, side, field] = from === "records" ? ["", "left", path] : (/^(left|right|window)\.(.+)$/s.exec(path) ?? []);
  if (!field) throw refuse("say which side it is from, as in left.id or right.amount");
  if (side === "window" && !(from === "windowPairs" && ["start", "end"].includes(field))) {
    throw refuse("only the pairs of a window join have window.start and window.end");
  }
  if (field !== ALL_FIELDS) return { side: side as ProjectionItem["side"], field, name: name ?? path };
  // All the fields of a plain stream may be given a prefix, as those of a side have one.
  const isPrefix = name?.endsWith(ALL_FIELDS);
  if (name !== undefined && !isPrefix) throw refuse("only one column can be renamed at a time");
  return { side: side as ProjectionItem["side"], field, name: (name ?? path).slice(0, -ALL_FIELDS.length) };
}

/** Each of `columns` is a path, which also names its column, or an object that gives names to paths. */
export function projectionOf(columns: readonly unknown[], from: Selectable): Projection {
  const items = columns.flatMap((column) =>
    isPlainObject(column)
      ? Object.entries(column).map(([name, path]) => itemOf(name, path, from))
      : [itemOf(undefined, column, from)],
  );
  if (items.length === 0) throw new UsageError('select() needs columns, such as { id: "left.id" }.');
  for (const item of items) {
    const covers = (other: ProjectionItem): boolean =>
      other !== item && (other.field === ALL_FIELDS ? item.name.startsWith(other.name) : item.name === other.name);
    if (items.some(covers)) {
      throw new UsageError(
        `select may give two columns the name ${quoted(item.name || ALL_FIELDS)}. Drop one, or rename it.`,
      );
    }
  }
  const [{ side, field, name }] = items;
  return { items, shape: side === "left" && field === ALL_FIELDS && name === "" ? "left" : "columns" };
}

export function pairsProjection(from: Selectable): Projection {
  const edges = from === "windowPairs" ? ["window.start", "window.end"] : [];
  return { ...projectionOf(["left.*", "right.*", ...edges], from), shape: "pair" };
}
