// Pieces of text that lie in the job's RowHeap, and are only lent to it.
import { isUtf8 } from "node:buffer";
import { LINE_FEED } from "../../formats/decoder.js";
import type { Scan, ScanSettings } from "../../formats/text/scan.js";
import { RowHeap } from "../../kernels/row-heap.js";
import { copyShared } from "../../util/byte-writer.js";
import { type Blocks, COLUMNS_BYTES, type Piece, PIECE_BYTES, ROWS_BYTES, scanInto } from "./scan-piece.js";

/** By the signal that all of a job's sources are given. The rows of both sides of a join must lie in one heap. */
const heaps = new WeakMap<AbortSignal, RowHeap>();

/** Undefined unless the rows go to a batch join, for only that says when it is done with them. */
export function heapFor({ key }: ScanSettings, signal: AbortSignal | undefined): RowHeap | undefined {
  if (!key || !signal) return undefined;
  return heaps.get(signal) ?? heaps.set(signal, new RowHeap()).get(signal)!;
}

/** Undefined if the heap is full. */
export function takeBlocks(heap: RowHeap): Blocks | undefined {
  const rows = heap.take(ROWS_BYTES);
  const columns = rows && heap.take(COLUMNS_BYTES);
  return rows && columns ? { memory: heap.bytes.buffer, rows, columns } : undefined;
}

export function lend(scanned: Scan, heap: RowHeap, { rows, columns }: Blocks): void {
  scanned.heap = heap;
  scanned.giveBack = (keepsRows) => {
    heap.giveBack(columns, COLUMNS_BYTES);
    if (!keepsRows) heap.giveBack(rows, ROWS_BYTES);
  };
}

/** Copies the whole lines of a chunk into the heap, for input that cannot be read straight into it. */
export function* piecesInHeap(chunk: Buffer, settings: ScanSettings, heap: RowHeap): Generator<Piece> {
  let start = chunk.indexOf(LINE_FEED) + 1;
  yield { bytes: chunk.subarray(0, start) };
  for (;;) {
    const end = chunk.lastIndexOf(LINE_FEED, start + PIECE_BYTES - 1) + 1;
    const lines = chunk.subarray(start, end);
    // Each piece takes a whole block, so a small one would waste the heap.
    const blocks = lines.length >= PIECE_BYTES / 8 && isUtf8(lines) ? takeBlocks(heap) : undefined;
    if (!blocks) return yield { bytes: chunk.subarray(start) };
    copyShared(lines, heap.bytes, blocks.rows);
    const scanned = scanInto(blocks, lines, settings);
    lend(scanned, heap, blocks);
    yield { bytes: heap.bytes.subarray(blocks.rows, blocks.rows + lines.length), scanned };
    start = end;
  }
}
