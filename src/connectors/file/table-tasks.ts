// What a helper thread does for a Parquet file. It keeps a row group open from one task to the next.
import { type DecodedRows, type DecodeSettings, GroupDecoder } from "../../formats/columnar/group-decoder.js";
import { openGroup, type StoredGroup } from "../../formats/parquet/row-group.js";

/** Plain data. */
export interface RowsTask {
  /** The number by which the two threads know the row group. */
  readonly id: number;
  /** Comes with the group's first task. */
  readonly opening?: { readonly group: StoredGroup; readonly settings: DecodeSettings };
  readonly from: number;
  readonly rows: number;
  readonly isLast: boolean;
}

const decoders = new Map<number, GroupDecoder>();

export function decodeRows({ id, opening, from, rows, isLast }: RowsTask): DecodedRows {
  if (opening) decoders.set(id, new GroupDecoder(openGroup(opening.group), opening.settings));
  const decoded = decoders.get(id)!.decode(from, rows);
  if (isLast) dropGroup(id);
  return decoded;
}

export function dropGroup(id: number): boolean {
  return decoders.delete(id);
}
