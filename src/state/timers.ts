import { TimerQueue } from "./timer-queue.js";

/** A TimerQueue of objects. */
export class Timers<T> {
  private readonly queue = new TimerQueue();
  private readonly objects: (T | undefined)[] = [];
  private readonly freeHandles: number[] = [];

  get size(): number {
    return this.queue.size;
  }

  get notBeforeMs(): number {
    return this.queue.notBeforeMs;
  }

  get poppedMs(): number {
    return this.queue.poppedMs;
  }

  add(dueMs: number, object: T): void {
    const handle = this.freeHandles.pop() ?? this.objects.length;
    this.objects[handle] = object;
    this.queue.add(dueMs, handle);
  }

  pop(limitMs: number): T | undefined {
    const handle = this.queue.pop(limitMs);
    if (handle === undefined) return undefined;
    const object = this.objects[handle];
    this.objects[handle] = undefined;
    this.freeHandles.push(handle);
    return object;
  }

  earliestMs(isWanted: (object: T) => boolean): number {
    return this.queue.earliestMs((handle) => isWanted(this.objects[handle]!));
  }
}
