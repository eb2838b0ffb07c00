import { type Message, unpacked } from "../core/batch.js";
import type { Emission } from "../operators/operator.js";
import type { Mesh } from "../threads/mesh.js";
import type { Graph, Vertex } from "./graph.js";
import type { Pacer } from "./pacer.js";
import type { SetAside } from "./set-aside.js";

function showOnLane(message: Message): void {
  if (message.kind !== "batch") message.lane.closed = message.kind === "close";
  else {
    message.lane.watermarkMs = message.watermarkMs;
    message.lane.idle = message.idle;
  }
}

/** Sees every emission of one thread, to measure rates and waits. */
export interface FlowWatcher {
  enter(vertex: Vertex): void;
  emit(vertex: Vertex, emission: Emission): void;
  leave(): void;
}

/** Moves messages through one thread's operators, and does the waiting that they ask for. */
export class Pump {
  watcher: FlowWatcher | undefined;

  constructor(
    private readonly graph: Graph,
    private readonly pacer: Pacer,
    private readonly setAside: SetAside,
    private readonly mesh: Mesh | undefined,
  ) {}

  /** Takes each of an operator's emissions as far as it goes, before it asks for the next. */
  async pass(from: Vertex, emissions: Iterable<Emission>): Promise<void> {
    const { pacer, setAside } = this;
    // The time that a sink takes is back-pressure even if it never awaits, and must not count as silence.
    if (from.isSink) pacer.block();
    this.watcher?.enter(from);
    for (const emission of emissions) {
      this.watcher?.emit(from, emission);
      if (emission.kind === "wait") await pacer.blockedOn(emission.promise);
      else if (emission.kind === "backlog") await this.waitForRoom(emission.channel);
      else {
        const message = emission.kind === "side" ? emission.message : emission;
        showOnLane(message);
        for (const { to, input } of emission.kind === "side" ? from.sideNext : from.next) {
          const { operator } = to;
          const given = message.kind === "batch" && !operator.takesPacks ? unpacked(message) : message;
          await this.pass(to, operator.receive(given, input));
        }
      }
      if (setAside.hasLetters) await pacer.blockedOn(setAside.write());
      // Or the other threads would wait for room until this one had finished.
      if (from.operator.runsLong && emission.kind === "batch") while (await this.serve(from.nextChannel));
      if (!pacer.owesTurn()) continue;
      this.flush();
      await pacer.turn();
    }
    this.watcher?.leave();
    if (from.isSink) pacer.unblock();
    if (setAside.hasLetters) await pacer.blockedOn(setAside.write());
  }

  async passToAll(emissionsOf: (vertex: Vertex) => Iterable<Emission> | undefined): Promise<void> {
    for (const vertex of this.graph.vertices) {
      const emissions = emissionsOf(vertex);
      if (emissions) await this.pass(vertex, emissions);
    }
  }

  /** Deals with one parcel from another thread. False if there is none. */
  async serve(firstChannel = 0): Promise<boolean> {
    const parcel = this.mesh?.take(firstChannel);
    if (!parcel) return false;
    const { vertex, crossing } = this.graph.channels[parcel.channel];
    await this.pass(vertex, crossing.accept(parcel));
    this.mesh!.done(parcel);
    return true;
  }

  /** Sends all that has gathered for other threads. */
  flush(): void {
    for (const { crossing } of this.graph.channels) crossing.flush();
  }

  /** No operator behind this channel or a later one is in mid-call here, so their parcels can be served meanwhile. */
  private async waitForRoom(channel: number): Promise<void> {
    const { pacer } = this;
    pacer.block();
    while (!this.mesh!.hasRoom(channel)) {
      const woken = pacer.wakes;
      if (await this.serve(channel)) continue;
      this.flush();
      if (pacer.wakes === woken) await pacer.untilWoken();
    }
    pacer.unblock();
  }
}
