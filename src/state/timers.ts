import { TimerQueue } from "./timer-queue.js";

/** A TimerQueue of objects. */
export class Timers<T> {
  private readonly queue = new TimerQueue();
  private readonly objects: (T | undefined)[] = [];
  private readonly freePlaces: number[] = [];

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
    const place = this.freePlaces.pop() ?? this.objects.length;
    this.objects[place] = object;
    this.queue.add(dueMs, place);
  }

  pop(limitMs: number): T | undefined {
    const place = this.queue.pop(limitMs);
    if (place === undefined) return undefined;
    const object = this.objects[place];
    this.objects[place] = undefined;
    this.freePlaces.push(place);
    return object;
  }

  earliestMs(isWanted: (object: T) => boolean): number {
    return this.queue.earliestMs((place) => isWanted(this.objects[place]!));
  }
}
