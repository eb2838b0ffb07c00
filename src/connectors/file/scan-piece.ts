// Reads and scans one piece of a large text file, on whichever thread has time for it.
import { isAscii, isUtf8 } from "node:buffer";
import { readSync } from "node:fs";
import { LINE_FEED } from "../../formats/decoder.js";
import { scanRows } from "../../formats/text/row-scan.js";
import type { Scan, ScanSettings } from "../../formats/text/scan.js";
import { arenaIn } from "../../util/arena.js";

export const PIECE_BYTES = 2 ** 19;
/** How far past its nominal start a piece looks for the end of a line. */
const LOOK_AHEAD = 2 ** 13;
const TEXT_BYTES = PIECE_BYTES + LOOK_AHEAD;
/** The sizes of the blocks that a piece may be given. They are enough for rows of 32 bytes and more, as a rule. */
export const ROWS_BYTES = TEXT_BYTES + PIECE_BYTES / 2;
export const COLUMNS_BYTES = 2 * PIECE_BYTES;

/** Some of a document's UTF-8. */
export interface Piece {
  readonly bytes: Buffer;
  /** Its scan as whole rows. That is a guess, since the piece may start inside a quoted cell. */
  readonly scanned?: Scan;
}

export interface FilePiece extends Piece {
  readonly isLast: boolean;
}

interface FilePlace {
  readonly fd: number;
  readonly offset: number;
}

/** Plain data. */
export interface PieceTask {
  /** Where to read it, or the length of the whole lines that lie in its blocks already. */
  readonly text: FilePlace | number;
  readonly settings: ScanSettings;
  /** Where the piece is to lie. Without blocks it gets buffers of its own, which can be transferred. */
  readonly blocks?: Blocks;
}

/** Places in a RowHeap: for the text and its index, and for the times and keys. */
export interface Blocks {
  readonly memory: ArrayBufferLike;
  readonly rows: number;
  readonly columns: number;
}

/** Neighbouring pieces both see these bytes, so they agree on the cut between them without waiting for each other. */
function cutAfter(bytes: Buffer, nominal: number): number {
  return nominal + bytes.subarray(nominal, nominal + LOOK_AHEAD).indexOf(LINE_FEED) + 1;
}

/** Gives the part of the buffer that it has filled, which is all of it unless the file has ended. */
function readAt({ fd, offset }: FilePlace, buffer: Buffer): Buffer {
  let length = 0;
  for (let got = -1; got !== 0 && length < buffer.length; length += got) {
    got = readSync(fd, buffer, length, buffer.length - length, offset + length);
  }
  return buffer.subarray(0, length);
}

/** The bytes from a place up to the start of the piece there, which are the rest of a line. */
export function bytesBeforePiece(place: FilePlace): Buffer {
  const read = readAt(place, Buffer.allocUnsafeSlow(LOOK_AHEAD));
  return read.subarray(0, cutAfter(read, 0));
}

function readPiece(place: FilePlace, blocks: Blocks | undefined): FilePiece & { startsLine: boolean } {
  const buffer = blocks ? Buffer.from(blocks.memory, blocks.rows, TEXT_BYTES) : Buffer.allocUnsafeSlow(TEXT_BYTES);
  const read = readAt(place, buffer);
  const isLast = read.length < buffer.length;
  const from = cutAfter(read, 0);
  const bytes = read.subarray(from, isLast ? read.length : cutAfter(read, PIECE_BYTES));
  return { bytes, isLast, startsLine: from > 0 };
}

export function scanPiece({ text, settings, blocks }: PieceTask): FilePiece {
  const { bytes, isLast, startsLine } =
    typeof text === "number"
      ? { bytes: Buffer.from(blocks!.memory, blocks!.rows, text), isLast: false, startsLine: true }
      : readPiece(text, blocks);
  const isAllAscii = isAscii(bytes);
  if (!startsLine || bytes.at(-1) !== LINE_FEED || !(isAllAscii || isUtf8(bytes))) return { bytes, isLast };
  return { bytes, isLast, scanned: { ...scanInto(blocks, bytes, settings), isAscii: isAllAscii } };
}

function scanInto(blocks: Blocks | undefined, bytes: Buffer, settings: ScanSettings): Scan {
  if (!blocks) return scanRows(bytes, 0, settings);
  const { memory, rows, columns } = blocks;
  return scanRows(
    bytes,
    0,
    settings,
    arenaIn(memory, rows + TEXT_BYTES, rows + ROWS_BYTES),
    arenaIn(memory, columns, columns + COLUMNS_BYTES),
  );
}
