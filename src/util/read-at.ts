// Reads part of a regular file, which is open only meanwhile. A job may so read more files than it can have open.
import { closeSync, openSync, readSync } from "node:fs";
import { ownCopyOf } from "./byte-writer.js";

/** A short read would otherwise keep the whole buffer in memory. */
export function filled(buffer: Buffer, length: number): Buffer {
  return length < buffer.length ? ownCopyOf(buffer.subarray(0, length)) : buffer;
}

/** Gives how many bytes it has read. */
export function readInto(buffer: Uint8Array, path: string, from: number): number {
  const fd = openSync(path, "r");
  try {
    return readSync(fd, buffer, 0, buffer.length, from);
  } finally {
    closeSync(fd);
  }
}

const scratch = Buffer.allocUnsafeSlow(4096);

/**
 * As `bytesAt`, but the bytes hold only until the next call, which spares each read a buffer of its own.
 * It throws for more than 4 KB.
 */
export function peekAt(path: string, from: number, length: number): Buffer {
  return scratch.subarray(0, readInto(new Uint8Array(scratch.buffer, 0, length), path, from));
}

/** Up to so many bytes. */
export function bytesAt(path: string, from: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafeSlow(length);
  return filled(buffer, readInto(buffer, path, from));
}
