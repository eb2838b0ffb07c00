// Deals the pieces of a large text file out to helper threads, and gives them back in order.
import type { ReadContext } from "../../contracts/source.js";
import { LINE_FEED } from "../../formats/decoder.js";
import type { ScanSettings } from "../../formats/text/scan.js";
import { copyShared } from "../../util/byte-writer.js";
import { PieceLender } from "./piece-lender.js";
import { borrowHelpers, type ScanHelper } from "./scan-helpers.js";
import { bytesBeforePiece, type FilePiece, type Piece, PIECE_BYTES, type PieceTask, scanPiece } from "./scan-piece.js";

/** One thread scans less than this in the time that another takes to start. */
const LEAST_BYTES = 16 * 2 ** 20;
/** How many pieces a helper may have to do. They keep it busy while the job's thread collects garbage. */
const MOST_BACKLOG = 8;
/** Waking a helper that is ahead of the job takes time, so it is woken for several pieces at once. */
const LEAST_DEALT = 4;

export interface OpenFile {
  readonly fd: number;
  readonly size: number;
}

/** Text that no helper can read by itself, since it has been unzipped or decoded. Its size is an estimate. */
export interface Chunks {
  readonly chunks: AsyncIterable<Buffer>;
  readonly size: number;
}

/** It has a task, unless it is not to be scanned here. */
interface Pending {
  readonly task?: PieceTask;
  piece?: FilePiece;
  /** Set while a helper has it. */
  answered?: Promise<void>;
  /** Why no more could be read. It is thrown in its turn, so that all the rows before it count. */
  readonly failure?: unknown;
}

const unscanned = (bytes: Buffer, isLast = false): Pending => ({ piece: { bytes, isLast } });

function assign(pending: Pending, helper: ScanHelper): void {
  pending.answered = new Promise((resolve) =>
    helper.scan(pending.task!, (piece) => {
      pending.piece = piece;
      pending.answered = undefined;
      resolve();
    }),
  );
}

function* piecesOfFile(
  fd: number,
  start: number,
  settings: ScanSettings,
  lender: PieceLender | undefined,
): Generator<Pending> {
  yield unscanned(bytesBeforePiece({ fd, offset: start }));
  for (let offset = start; ; offset += PIECE_BYTES)
    yield { task: { text: { fd, offset }, settings, blocks: lender?.takeBlocks() } };
}

/** Copies the whole lines of each chunk into the heap. */
async function* piecesOfChunks(
  chunks: AsyncIterable<Buffer>,
  settings: ScanSettings,
  lender: PieceLender | undefined,
): AsyncGenerator<Pending> {
  try {
    for await (const chunk of chunks) {
      let start = chunk.indexOf(LINE_FEED) + 1;
      yield unscanned(chunk.subarray(0, start));
      for (;;) {
        const lines = chunk.subarray(start, chunk.lastIndexOf(LINE_FEED, start + PIECE_BYTES - 1) + 1);
        // Each piece takes a whole block, so a small one would waste the heap.
        const blocks = lines.length >= PIECE_BYTES / 8 ? lender?.takeBlocks() : undefined;
        if (!blocks) break;
        copyShared(lines, Buffer.from(blocks.memory), blocks.rows);
        yield { task: { text: lines.length, settings, blocks } };
        start += lines.length;
      }
      yield unscanned(chunk.subarray(start));
    }
  } catch (failure) {
    yield { failure };
  }
  for (;;) yield unscanned(Buffer.alloc(0), true);
}

/** The input from an offset on. This thread scans a later piece itself whenever it would have to wait for the next. */
export async function* scannedPieces(
  input: OpenFile | Chunks,
  offset: number,
  settings: ScanSettings,
  { helperThreads = 0, signal }: Partial<ReadContext>,
): AsyncGenerator<Piece> {
  const { helpers, release } = borrowHelpers(input.size - offset < LEAST_BYTES ? 0 : helperThreads);
  const lender = PieceLender.of(settings, signal);
  const pieces =
    "fd" in input ? piecesOfFile(input.fd, offset, settings, lender) : piecesOfChunks(input.chunks, settings, lender);
  const mostAhead = MOST_BACKLOG * (helpers.length + 1);
  const queue: Pending[] = [];
  const begin = async (): Promise<Pending> => queue[queue.push((await pieces.next()).value) - 1];
  try {
    for (;;) {
      const hasRoom = queue.length <= mostAhead - LEAST_DEALT;
      for (const helper of helpers) {
        helper.poll();
        while (hasRoom && helper.isReady && helper.backlog < MOST_BACKLOG && queue.length < mostAhead) {
          const pending = await begin();
          if (pending.task) assign(pending, helper);
        }
      }
      const next = queue.at(0) ?? (await begin());
      if ("failure" in next) throw next.failure;
      if (next.answered && queue.length >= mostAhead) await next.answered;
      else if (!next.piece) {
        const own = next.answered ? await begin() : next;
        if (own.task) own.piece = scanPiece(own.task);
      } else {
        queue.shift();
        yield next.task?.blocks ? lender!.lend(next.piece, next.task.blocks) : next.piece;
        if (next.piece.isLast) return;
      }
    }
  } finally {
    // The file is closed next, and its descriptor may then become another's.
    await Promise.all(queue.flatMap(({ answered }) => answered ?? []));
    for (const { task } of queue) if (task?.blocks) lender!.lendBlocks(task.blocks).pass();
    release();
  }
}
