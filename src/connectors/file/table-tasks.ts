// What a helper thread does for a Parquet file. It keeps a row group open from one task to the next.
import { type DecodedRows, type DecodeSettings, GroupDecoder } from "../../formats/columnar/group-decoder.js";
import { openGroup, type StoredGroup } from "../../formats/parquet/row-group.js";
import { arenaIn, type Copy } from "../../util/arena.js";
import { type Blocks, COLUMNS_BYTES } from "./scan-piece.js";

/** Plain data. */
export interface RowsTask {
  /** The number by which the two threads know the row group. */
  readonly id: number;
  /** Comes with the group's first task. */
  readonly opening?: { readonly group: StoredGroup; readonly settings: DecodeSettings };
  readonly from: number;
  readonly rows: number;
  readonly isLast: boolean;
  /** Without them it makes buffers that can be transferred. */
  readonly blocks?: Blocks;
}

/** The block for a chunk's typed columns. It leaves room for rows that are longer than those before them. */
export const CHUNK_BLOCK_BYTES = 1.25 * 2 ** 20;

export function decodeInto(
  decoder: GroupDecoder,
  { from, rows, blocks }: Pick<RowsTask, "from" | "rows" | "blocks">,
): DecodedRows {
  if (!blocks) return decoder.decode(from, rows);
  const arena = (at: number, length: number): Copy => arenaIn(blocks.memory, at, at + length);
  return decoder.decode(from, rows, arena(blocks.rows, CHUNK_BLOCK_BYTES), arena(blocks.columns, COLUMNS_BYTES));
}

const decoders = new Map<number, GroupDecoder>();

export function decodeRows(task: RowsTask): DecodedRows {
  const { id, opening, isLast } = task;
  if (opening) decoders.set(id, new GroupDecoder(openGroup(opening.group), opening.settings));
  const decoded = decodeInto(decoders.get(id)!, task);
  if (isLast) dropGroup(id);
  return decoded;
}

export function dropGroup(id: number): boolean {
  return decoders.delete(id);
}
