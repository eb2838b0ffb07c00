import { INSTANT_TYPE, typeAtPath } from "./data-type.js";
import { type Column, OPEN_SCHEMA, type Schema } from "./schema.js";

export const ALL_FIELDS = "*";

/** One item of `select`: one field, all the fields of a side, or an edge of the window. */
export interface ProjectionItem {
  /** The fields of a plain stream count as left. */
  readonly side: "left" | "right" | "window";
  readonly field: string;
  /** The column's name, or for ALL_FIELDS what goes before each field's. */
  readonly name: string;
}

/** Which columns a join or a stream gives. It is plain data. */
export interface Projection {
  /** The columns of flat output, such as CSV. */
  readonly items: readonly ProjectionItem[];
  /** A record or a line of JSON is those columns, or `{ left, right, window }`, or the left record itself. */
  readonly shape: "columns" | "pair" | "left";
  /** By side, the fields of the join's key, where it names them. */
  readonly keyFields?: readonly (readonly string[])[];
}

export function sideIndexOf({ side }: ProjectionItem): number {
  return side === "right" ? 1 : 0;
}

/** `inputs` has the schema of each side. */
export function projectedSchema({ items }: Projection, inputs: readonly Schema[]): Schema {
  const inputOf = (item: ProjectionItem): Schema => inputs[sideIndexOf(item)] ?? OPEN_SCHEMA;
  const columnsOf = (item: ProjectionItem): Column[] => {
    const { side, field, name } = item;
    if (side === "window") return [{ name, type: INSTANT_TYPE }];
    const { columns } = inputOf(item);
    if (field === ALL_FIELDS) return columns.map((column) => ({ ...column, name: name + column.name }));
    return [{ name, type: typeAtPath(columns, field) }];
  };
  return {
    columns: items.flatMap(columnsOf),
    isOpen: items.some((item) => item.field === ALL_FIELDS && inputOf(item).isOpen),
  };
}

/** A plain row, as a projection. */
export const WHOLE_ROW: Projection = { items: [{ side: "left", field: ALL_FIELDS, name: "" }], shape: "left" };
