// Hyparquet rounds decimals and timestamps, and drops a field named __proto__. So it is given a bare schema, which
// makes it hand over what is stored, and the real one is applied here.
import type { FileMetaData, SchemaElement, SchemaTree } from "hyparquet";
import { holdsText, type JsonOf, valueJson } from "./parquet-values.js";

type Group = Record<string, unknown>;

/** Hyparquet reads these without loss. */
const EXACT_TYPES: readonly (string | undefined)[] = ["UUID", "FLOAT16"];

const bareName = (name: string): string => `_${name}`;

function bareElement(element: SchemaElement): SchemaElement {
  return {
    ...element,
    name: bareName(element.name),
    converted_type: holdsText(element) ? "UTF8" : undefined,
    logical_type: EXACT_TYPES.includes(element.logical_type?.type) ? element.logical_type : undefined,
  };
}

/** The metadata of a file that has only this row group. */
export function bareMetadata(metadata: FileMetaData, rowGroup: number): FileMetaData {
  const group = metadata.row_groups[rowGroup];
  const columns = group.columns.map(({ meta_data: about, ...column }) => ({
    ...column,
    meta_data: about && { ...about, path_in_schema: about.path_in_schema.map(bareName) },
  }));
  const schema = metadata.schema.map(bareElement);
  return { ...metadata, schema, num_rows: group.num_rows, row_groups: [{ ...group, columns }] };
}

/** Makes the function that writes a row, read by `bareMetadata`, as one line of JSON. */
export function rowJson(schema: SchemaTree, decimalsAreText: boolean): JsonOf<Group> {
  const fieldJson = (node: SchemaTree, json = nodeJson(node) as JsonOf<unknown>): JsonOf<Group> => {
    const name = bareName(node.element.name);
    if (node.element.repetition_type !== "REPEATED") {
      return (group) => (group[name] === null || group[name] === undefined ? "null" : json(group[name]));
    }
    return (group) => `[${(group[name] as unknown[]).map((item) => json(item)).join(",")}]`;
  };

  const structJson = ({ children }: SchemaTree): JsonOf<Group> => {
    const starts = children.map(({ element }) => `${JSON.stringify(element.name)}:`);
    const fields = children.map((child) => fieldJson(child));
    return (group) => `{${fields.map((field, at) => starts[at] + field(group)).join(",")}}`;
  };

  const mapJson = (entries: SchemaTree): JsonOf<Group> => {
    const [key, value] = entries.children.map((child) => fieldJson(child));
    const name = bareName(entries.element.name);
    const member = (entry: Group): string => {
      const text = key(entry);
      return `${text[0] === '"' ? text : JSON.stringify(text)}:${value(entry)}`;
    };
    return (group) => `{${(group[name] as Group[]).map(member).join(",")}}`;
  };

  const nodeJson = (node: SchemaTree): JsonOf => {
    const { element, children } = node;
    const [inner] = children;
    if (!inner) return valueJson(element, decimalsAreText);
    const kind = element.logical_type?.type ?? element.converted_type;
    if (kind === "VARIANT") throw new Error("a VARIANT column must be cast to JSON first");
    if (children.length > 1 || inner.element.repetition_type !== "REPEATED") return structJson(node);
    if (kind?.startsWith("MAP") && inner.children.length === 2) return mapJson(inner);
    if (kind !== "LIST") return structJson(node);
    // Older writers repeat the item itself, and not a wrapper around it.
    const isWrapper = inner.children.length === 1 && !["array", `${element.name}_tuple`].includes(inner.element.name);
    return isWrapper ? fieldJson(inner, fieldJson(inner.children[0]) as JsonOf<unknown>) : fieldJson(inner);
  };

  return structJson(schema);
}
