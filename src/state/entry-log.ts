import { hashKey } from "../data/keys.js";
import { ByteCursor } from "../util/byte-cursor.js";
import { ByteWriter } from "../util/byte-writer.js";
import { readValue, writeValue } from "../storage/values.js";
import { KeyTable } from "./key-table.js";
import type { Chunks, SavedState } from "./saved-state.js";

const CHUNK_BYTES = 256 * 1024;

/** State that is one entry of plain data for each key within a numbered group, such as a window. */
export interface Entries {
  readonly size: number;
  all(): Iterable<[group: number, keyId: number]>;
  /** Undefined if there is none. */
  get(group: number, keyId: number): unknown;
  /** Called at most once for each group and key. */
  restore(group: number, keyId: number, entry: unknown): void;
}

/** Saves the entries that were touched since the last checkpoint. Each is its group, its key, its key's id and itself. */
export class EntryLog implements SavedState {
  logged = 0;
  /** Undefined until the first save, which is whole. So a job without checkpoints notes nothing. */
  private touched: Map<number, Set<number>> | undefined;

  constructor(
    private readonly entries: Entries,
    private readonly keys: KeyTable,
  ) {}

  get size(): number {
    return this.entries.size;
  }

  touch(group: number, keyId: number): void {
    if (!this.touched) return;
    const keyIds = this.touched.get(group);
    if (keyIds) keyIds.add(keyId);
    else this.touched.set(group, new Set([keyId]));
  }

  /** A key whose entry has gone is needed until that has been saved. */
  markKeys(live: Uint8Array): void {
    this.touched?.forEach((keyIds) => keyIds.forEach((keyId) => (live[keyId] = 1)));
  }

  *save(whole: boolean): Generator<Buffer> {
    const touched = [...(this.touched ?? [])].flatMap(([group, keyIds]) => [...keyIds].map((keyId) => [group, keyId]));
    const out = new ByteWriter();
    this.touched = new Map();
    if (whole) this.logged = 0;
    for (const [group, keyId] of whole ? this.entries.all() : touched) {
      out.float64(group);
      writeValue(this.keys.keyOf(keyId), out, "key");
      out.int32(keyId);
      writeValue(this.entries.get(group, keyId), out, "state");
      this.logged++;
      if (out.length >= CHUNK_BYTES) yield out.take();
    }
    if (out.length > 0) yield out.take();
  }

  async restore(chunks: Chunks, owns: (key: unknown, hash: number) => boolean): Promise<void> {
    const seen = new KeyTable((live) => live.fill(1, 0).length);
    // By key, and then by group. Null keys all differ, so for them the id that they had stands in.
    const latest = new Map<number, { key: unknown; hash: number; groups: Map<number, unknown> }>();
    for await (const chunk of chunks()) {
      for (const cursor = new ByteCursor(chunk); cursor.hasMore;) {
        const [group, key, savedId, entry] = [cursor.float64(), readValue(cursor), cursor.int32(), readValue(cursor)];
        const hash = key === null ? 0 : hashKey(key);
        if (!owns(key, hash)) continue;
        const id = key === null ? -savedId : seen.idOf(key, hash);
        if (!latest.has(id)) latest.set(id, { key, hash, groups: new Map() });
        latest.get(id)!.groups.set(group, entry);
      }
    }
    for (const { key, hash, groups } of latest.values()) {
      const keyId = this.keys.idOf(key, hash);
      for (const [group, entry] of groups) if (entry !== undefined) this.entries.restore(group, keyId, entry);
    }
  }
}
