import { type FileHandle, open } from "node:fs/promises";
import { type FileMetaData, parquetMetadataAsync, parquetSchema, type RowGroup as StoredGroup } from "hyparquet";
import { type DataType, widthOf } from "../../data/data-type.js";
import { ByteWriter } from "../../util/byte-writer.js";
import type { RowGroup, TableReader } from "../columnar/table.js";
import { ColumnReader, LeafCursor } from "./column-reader.js";
import { PageReader } from "./pages.js";
import { type FieldNode, fieldNodesOf, isMarkedText } from "./parquet-schema.js";

async function metadataOf(handle: FileHandle): Promise<FileMetaData> {
  const { size } = await handle.stat();
  const slice = async (from: number, to = size): Promise<ArrayBuffer> => {
    const bytes = new Uint8Array(to - from);
    await handle.read(bytes, 0, bytes.length, from);
    return bytes.buffer;
  };
  return parquetMetadataAsync({ byteLength: size, slice }, { geoparquet: false });
}

/** Adds what Parquet cannot say itself, from the Arrow schema that many writers put in the file. */
function refined(type: DataType, arrow: DataType | undefined): DataType {
  if (type.kind === "timestamp" && type.zone && arrow?.kind === "timestamp" && arrow.zone) {
    return { ...type, zone: arrow.zone };
  }
  if (type.kind === "struct" && arrow?.kind === "struct") {
    const fields = type.fields.map(({ name, type }, at) => ({ name, type: refined(type, arrow.fields[at]?.type) }));
    return { ...type, fields };
  }
  if ("item" in type && arrow && "item" in arrow) return { ...type, item: refined(type.item, arrow.item) };
  const fits = { string: ["string", "json"], int: ["duration"], binary: ["uuid"] }[type.kind as string];
  return arrow && fits?.includes(arrow.kind) && widthOf(arrow) === widthOf(type) ? arrow : type;
}

function rowGroup(fd: number, group: StoredGroup, nodes: readonly FieldNode[], out: ByteWriter): RowGroup {
  const open: RowGroup["open"] = (columns) => {
    const cursors: LeafCursor[] = [];
    for (const leaf of columns.flatMap((column) => nodes[column].leaves)) {
      const chunk = group.columns[leaf.index].meta_data!;
      cursors[leaf.index] = new LeafCursor(leaf, new PageReader(fd, leaf, chunk), Number(chunk.num_values));
    }
    const readers = columns.map((column) => new ColumnReader(nodes[column], cursors));
    return (rows) => readers.map((reader) => reader.read(rows, out));
  };
  return { size: Number(group.num_rows), open };
}

export async function readParquet(path: string): Promise<TableReader> {
  const handle = await open(path);
  try {
    const metadata = await metadataOf(handle);
    const stored = metadata.key_value_metadata?.find(({ key }) => key === "ARROW:schema")?.value;
    const arrow = stored ? (await import("../arrow/arrow-types.js")).typesOfStoredSchema(stored) : [];
    const marksStrings =
      Boolean(stored || metadata.created_by?.startsWith("DuckDB")) || metadata.schema.some(isMarkedText);
    const nodes = fieldNodesOf(parquetSchema(metadata), marksStrings);
    const out = new ByteWriter();
    return {
      fields: nodes.map(({ name, type }, at) => ({ name, type: refined(type, arrow[at]) })),
      groups: metadata.row_groups.map((group) => rowGroup(handle.fd, group, nodes, out)),
      close: () => handle.close(),
    };
  } catch (error) {
    await handle.close();
    throw error;
  }
}
