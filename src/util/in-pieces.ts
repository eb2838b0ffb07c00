export const PIECE = 8192;

/** Does long work a piece at a time. It yields after each full piece, where the event loop can be given a turn. */
export function* inPieces(length: number, work: (from: number, to: number) => void): Generator<void> {
  for (let from = 0; from < length; from += PIECE) {
    work(from, Math.min(from + PIECE, length));
    if (from + PIECE <= length) yield;
  }
}
