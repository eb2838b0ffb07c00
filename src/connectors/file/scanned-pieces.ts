// Deals the pieces of a large text file out to helper threads, and gives them back in order.
import type { ReadContext } from "../../contracts/source.js";
import type { ScanSettings } from "../../formats/text/scan.js";
import { PieceLender } from "./piece-lender.js";
import { borrowHelpers, type ScanHelper } from "./scan-helpers.js";
import { type FilePiece, type Piece, PIECE_BYTES, type PieceTask, scanPiece } from "./scan-piece.js";

/** One thread scans less than this in the time that another takes to start. */
const LEAST_BYTES = 16 * 2 ** 20;
/** How many pieces a helper may have to do. They keep it busy while the job's thread collects garbage. */
const MOST_BACKLOG = 8;

export interface OpenFile {
  readonly fd: number;
  readonly size: number;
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
  const lender = PieceLender.of(settings, signal);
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
        blocks: lender?.takeBlocks(),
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
        queue.shift();
        yield next.task.blocks ? lender!.lend(next.piece, next.task.blocks) : next.piece;
        if (next.piece.isLast) return;
      }
    }
  } finally {
    // The file is closed next, and its descriptor may then become another's.
    await Promise.all(queue.flatMap(({ answered }) => answered ?? []));
    for (const { task } of queue) if (task.blocks) lender!.lendBlocks(task.blocks).pass();
    release();
  }
}
