import { WatersmeetError } from "../../util/errors.js";
import type { SourceBatch } from "../../contracts/source.js";

interface PendingSend<T> {
  readonly records: T[];
  watermark?: number;
  readonly done: Promise<void>;
  readonly settle: (failure?: Error) => void;
}

function newDelivery<T>(): PendingSend<T> {
  let settle!: PendingSend<T>["settle"];
  const done = new Promise<void>((resolve, reject) => (settle = (failure) => (failure ? reject(failure) : resolve())));
  // A sender need not await. If the job fails, `execute` reports it.
  done.catch(() => {});
  return { records: [], done, settle };
}

/** Records that a program pushes to one partition. Each push resolves once the job has dealt with it in full. */
export class Inbox<T> {
  /** Oldest first. The first may be with the job. */
  private readonly deliveries: PendingSend<T>[] = [];
  private gathering: PendingSend<T> | undefined;
  private closed = false;
  private taken = false;
  private failure: Error | undefined;
  private wake = (): void => {};

  send(record: T): Promise<void> {
    return this.add((delivery) => delivery.records.push(record));
  }

  sendWatermark(watermarkMs: number): Promise<void> {
    return this.add((delivery) => {
      delivery.watermark = watermarkMs;
      this.gathering = undefined;
    });
  }

  close(): void {
    this.closed = true;
    this.wake();
  }

  read(signal: AbortSignal): AsyncGenerator<SourceBatch<T>> {
    if (this.taken) throw new WatersmeetError("A channel can feed one job only. Make a new one.");
    this.taken = true;
    const fail = (): void => {
      this.failure = new WatersmeetError("The job has stopped, so it takes no more records.", { cause: signal.reason });
      for (const delivery of this.deliveries.splice(0)) delivery.settle(this.failure);
    };
    if (signal.aborted) fail();
    else signal.addEventListener("abort", fail);
    return this.batches();
  }

  private add(fill: (delivery: PendingSend<T>) => void): Promise<void> {
    if (this.closed) return Promise.reject(new WatersmeetError("The channel is closed, so it takes no more records."));
    if (this.failure) return Promise.reject(this.failure);
    if (!this.gathering) this.deliveries.push((this.gathering = newDelivery()));
    const delivery = this.gathering;
    fill(delivery);
    this.wake();
    return delivery.done;
  }

  private async *batches(): AsyncGenerator<SourceBatch<T>> {
    for (;;) {
      while (this.deliveries.length === 0 && !this.closed) await new Promise<void>((resolve) => (this.wake = resolve));
      const [delivery] = this.deliveries;
      if (!delivery) return;
      if (this.gathering === delivery) this.gathering = undefined;
      yield { records: delivery.records, watermark: delivery.watermark };
      // The job asks for more only when all that this batch caused has reached the sinks.
      this.deliveries.shift()?.settle();
    }
  }
}
