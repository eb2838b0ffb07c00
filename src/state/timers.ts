import { TimerQueue } from "./timer-queue.js";

/** A TimerQueue of objects. */
export class Timers<T> {
  private readonly queue: TimerQueue;
  private readonly objects: (T | undefined)[] = [];
  private readonly freePlaces: number[] = [];

  /** `prefetch` is shown objects that are about to be due. */
  constructor(prefetch?: (objects: readonly T[]) => void) {
    this.queue = new TimerQueue(prefetch && ((places, from, to) => prefetch(this.objectsIn(places, from, to))));
  }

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

  private objectsIn(places: Int32Array, from: number, to: number): T[] {
    const objects = new Array<T>(to - from);
    for (let at = from; at < to; at++) objects[at - from] = this.objects[places[at]]!;
    return objects;
  }
}
