/** Fewer bytes than this are as cheap to post. */
const LEAST_BYTES = 32 * 1024;
/** More than this is rare, and its buffer would be kept for the rest of the job. */
const MOST_BYTES = 2 * 2 ** 20;

/**
 * Carries bytes to another thread in shared memory that is used again. Posting them would allocate twice. Nor are they
 * transferred: once a thread has transferred a buffer, V8 checks each access to any, which takes a fifth longer.
 */
export class SharedBuffers {
  /** By the power of two that is their size. */
  private readonly free: SharedArrayBuffer[][] = [];
  private readonly lent = new Map<number, SharedArrayBuffer>();

  /** A copy to post, which holds until `takeBack` is called with the same number. */
  lend(number: number, bytes: Uint8Array): Uint8Array {
    if (bytes.length < LEAST_BYTES || bytes.length > MOST_BYTES) return new Uint8Array(bytes);
    const power = Math.ceil(Math.log2(bytes.length));
    const buffer = (this.free[power] ??= []).pop() ?? new SharedArrayBuffer(2 ** power);
    this.lent.set(number, buffer);
    const copy = new Uint8Array(buffer, 0, bytes.length);
    copy.set(bytes);
    return copy;
  }

  takeBack(number: number): void {
    const buffer = this.lent.get(number);
    if (buffer) this.free[Math.log2(buffer.byteLength)].push(buffer);
    this.lent.delete(number);
  }
}
