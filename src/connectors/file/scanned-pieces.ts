// Deals the pieces of a large text file out to helper threads, and gives them back in order.
import type { ReadContext } from "../../contracts/source.js";
import type { Scan, ScanSettings } from "../../formats/text/scan.js";
import { RowHeap } from "../../kernels/row-heap.js";
import { borrowHelpers, type ScanHelper } from "./scan-helpers.js";
import {
  type Blocks,
  COLUMNS_BYTES,
  type FilePiece,
  type Piece,
  PIECE_BYTES,
  type PieceTask,
  ROWS_BYTES,
  scanPiece,
} from "./scan-piece.js";

/** One thread scans less than this in the time that another takes to start. */
const LEAST_BYTES = 16 * 2 ** 20;
/** How many pieces a helper may have to do. They keep it busy while the job's thread collects garbage. */
const MOST_BACKLOG = 8;

export interface OpenFile {
  readonly fd: number;
  readonly size: number;
}

/** By the signal that all of a job's sources are given. The rows of both sides of a join must lie in one heap. */
const heaps = new WeakMap<AbortSignal, RowHeap>();

function heapOfJob(signal: AbortSignal): RowHeap {
  return heaps.get(signal) ?? heaps.set(signal, new RowHeap()).get(signal)!;
}

/** Undefined if the heap is full. */
function takeBlocks(heap: RowHeap): Blocks | undefined {
  const rows = heap.take(ROWS_BYTES);
  const columns = rows && heap.take(COLUMNS_BYTES);
  return rows && columns ? { memory: heap.bytes.buffer, rows, columns } : undefined;
}

function lend(scanned: Scan, heap: RowHeap, { rows, columns }: Blocks): void {
  scanned.heap = heap;
  scanned.giveBack = (keepsRows) => {
    heap.giveBack(columns, COLUMNS_BYTES);
    if (!keepsRows) heap.giveBack(rows, ROWS_BYTES);
  };
}

interface Pending {
  readonly task: PieceTask;
  piece?: FilePiece;
  /** Set while a helper has it. */
  answered?: Promise<void>;
}

function assign(pending: Pending, helper: ScanHelper): void {
  pending.answered = new Promise((resolve) =>
    helper.scan(pending.task, (piece) => {
      pending.piece = piece;
      pending.answered = undefined;
      resolve();
    }),
  );
}

/** The file from an offset on. This thread scans a later piece itself whenever it would have to wait for the next. */
export async function* scannedPieces(
  { fd, size }: OpenFile,
  offset: number,
  settings: ScanSettings,
  { helperThreads = 0, signal }: Partial<ReadContext>,
): AsyncGenerator<Piece> {
  const { helpers, release } = borrowHelpers(size - offset < LEAST_BYTES ? 0 : helperThreads);
  // Only a batch join says when it is done with a piece, so that its memory can be used again.
  const heap = settings.key && signal && heapOfJob(signal);
  const mostAhead = MOST_BACKLOG * (helpers.length + 1);
  const queue: Pending[] = [];

  let begun = 0;
  const begin = (): Pending => {
    queue.push({
      task: {
        fd,
        offset: offset + begun * PIECE_BYTES,
        isFirst: begun++ === 0,
        settings,
        blocks: heap && takeBlocks(heap),
      },
    });
    return queue.at(-1)!;
  };
  try {
    for (;;) {
      for (const helper of helpers) {
        helper.poll();
        while (helper.isReady && helper.backlog < MOST_BACKLOG && queue.length < mostAhead) assign(begin(), helper);
      }
      const next = queue.at(0) ?? begin();
      if (next.answered && queue.length >= mostAhead) await next.answered;
      else if (!next.piece) {
        const own = next.answered ? begin() : next;
        own.piece = scanPiece(own.task);
      } else {
        if (next.task.blocks && next.piece.scanned) lend(next.piece.scanned, heap!, next.task.blocks);
        yield queue.shift()!.piece!;
        if (next.piece.isLast) return;
      }
    }
  } finally {
    // The file is closed next, and its descriptor may then become another's.
    await Promise.all(queue.flatMap(({ answered }) => answered ?? []));
    release();
  }
}
