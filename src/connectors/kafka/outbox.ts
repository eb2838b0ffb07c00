// Output that waits for its checkpoint. Each segment is one file, whose name says how far it has got.
import { createHash, type Hash } from "node:crypto";
import { type FileHandle, mkdir, open, readdir, rename, rm, truncate } from "node:fs/promises";
import { join } from "node:path";
import { tryTo } from "../../util/system-errors.js";
import { printable, WatersmeetError } from "../../util/errors.js";
import type { ProduceBatch } from "./produce-batches.js";

/** What a checkpoint stores: the sink's newest segment. */
export interface OutboxSegment {
  /** Counts the segments. A checkpoint with no new output names the segment before it again. */
  readonly sequence: number;
  readonly bytes: number;
  readonly checksum: string;
}

/** "unsure" is from just before Kafka is asked to commit. A "sent" file is an empty receipt. */
export type SendState = "unsent" | "unsure" | "sent";

/** A frame is a produce batch: its length and CRC, then each record batch after its partition and length. */
const HEAD_BYTES = 8;

function headOf(first: number, second: number): Buffer {
  const head = Buffer.allocUnsafe(HEAD_BYTES);
  head.writeUInt32BE(first, 0);
  head.writeUInt32BE(second, 4);
  return head;
}

function roundOf(body: Buffer): ProduceBatch {
  const produceBatch: ProduceBatch = new Map();
  for (let at = 0; at < body.length;) {
    const end = at + HEAD_BYTES + body.readUInt32BE(at + 4);
    produceBatch.set(body.readUInt32BE(at), body.subarray(at + HEAD_BYTES, end));
    at = end;
  }
  return produceBatch;
}

export class Outbox {
  private readonly states = new Map<number, SendState>();
  /** The hash is of the frames' heads, which cover the rest. */
  private draft: { readonly handle: FileHandle; readonly hash: Hash; bytes: number } | undefined;

  constructor(
    private readonly dir: string,
    private readonly crc32c: (bytes: Buffer) => number,
  ) {}

  open(): Promise<void> {
    return this.attempt(async () => {
      await mkdir(this.dir, { recursive: true, mode: 0o700 });
      for (const name of await readdir(this.dir)) {
        const [, sequence, state] = /^(\d+)\.(unsent|unsure|sent)$/.exec(name) ?? [];
        if (state) this.states.set(Number(sequence), state as SendState);
      }
    });
  }

  stateOf(sequence: number): SendState | undefined {
    return this.states.get(sequence);
  }

  mayHaveSentAfter(sequence: number): boolean {
    return [...this.states].some(([other, state]) => other > sequence && state !== "unsent");
  }

  pathOf(sequence: number, state = this.states.get(sequence) ?? "unsent"): string {
    return join(this.dir, `${sequence}.${state}`);
  }

  append(sequence: number, produceBatch: ProduceBatch): Promise<void> {
    return this.attempt(async () => {
      if (!this.draft) {
        const handle = await open(this.pathOf(sequence, "unsent"), "w", 0o600);
        this.draft = { handle, hash: createHash("sha256"), bytes: 0 };
        this.states.set(sequence, "unsent");
      }
      const pieces = [...produceBatch].flatMap(([partition, batch]) => [headOf(partition, batch.length), batch]);
      const frame = Buffer.concat([headOf(0, 0), ...pieces]);
      const head = headOf(frame.length - HEAD_BYTES, this.crc32c(frame.subarray(HEAD_BYTES)));
      head.copy(frame);
      this.draft.hash.update(head);
      this.draft.bytes += frame.length;
      await this.draft.handle.appendFile(frame);
    });
  }

  /** Makes what was appended durable. Undefined if there was nothing. */
  seal(sequence: number): Promise<OutboxSegment | undefined> {
    return this.attempt(async () => {
      const { draft } = this;
      if (!draft) return undefined;
      await Promise.all([draft.handle.sync(), this.syncFolder()]);
      await this.close();
      return { sequence, bytes: draft.bytes, checksum: draft.hash.digest("hex").slice(0, 32) };
    });
  }

  /** Throws before it ends if the file is not what was sealed. */
  async *batches({ sequence, bytes, checksum }: OutboxSegment): AsyncGenerator<ProduceBatch> {
    const path = this.pathOf(sequence);
    const damaged = (): Error =>
      new WatersmeetError(
        printable(
          `The output that waits in ${path} is damaged or missing, and was not sent. Restore the file, or start afresh with a new checkpoint folder.`,
        ),
      );
    if (!this.states.has(sequence)) throw damaged();
    const handle = await tryTo(`read ${path}`, () => open(path));
    let at = 0;
    const next = async (length: number): Promise<Buffer> => {
      if (at + length > bytes) throw damaged();
      const { buffer, bytesRead } = await tryTo(`read ${path}`, () =>
        handle.read(Buffer.allocUnsafe(length), 0, length, at),
      );
      if (bytesRead < length) throw damaged();
      at += length;
      return buffer;
    };
    try {
      const hash = createHash("sha256");
      while (at < bytes) {
        const head = await next(HEAD_BYTES);
        const body = await next(head.readUInt32BE(0));
        if (this.crc32c(body) !== head.readUInt32BE(4)) throw damaged();
        hash.update(head);
        yield roundOf(body);
      }
      if (!hash.digest("hex").startsWith(checksum)) throw damaged();
    } finally {
      await handle.close();
    }
  }

  advance(sequence: number, state: SendState): Promise<void> {
    return this.attempt(async () => {
      if (!this.states.has(sequence) || this.states.get(sequence) === state) return;
      await rename(this.pathOf(sequence), this.pathOf(sequence, state));
      this.states.set(sequence, state);
      // Should a power cut undo any other step, the file is "unsure" again, and the marker decides.
      if (state === "unsure") await this.syncFolder();
      if (state === "sent") await truncate(this.pathOf(sequence));
    });
  }

  remove(isObsolete: (sequence: number) => boolean): Promise<void> {
    return this.attempt(async () => {
      for (const sequence of this.states.keys()) {
        if (!isObsolete(sequence)) continue;
        await rm(this.pathOf(sequence), { force: true });
        this.states.delete(sequence);
      }
    });
  }

  async close(): Promise<void> {
    const { draft } = this;
    this.draft = undefined;
    await draft?.handle.close();
  }

  private async syncFolder(): Promise<void> {
    // Windows cannot sync a folder.
    if (process.platform === "win32") return;
    const folder = await open(this.dir);
    await folder.sync().finally(() => folder.close());
  }

  private attempt<T>(run: () => Promise<T>): Promise<T> {
    return tryTo(`keep Kafka output in ${this.dir}`, run);
  }
}
