import type { Connection } from "@platformatic/kafka";
import type { Client } from "./client.js";
import { failureOf } from "./failures.js";
import { type Address, type ConnectionSettings, textOfAddress } from "./settings.js";

const CONNECT_TIMEOUT_MS = 10_000;

export interface Api<Arguments extends unknown[], Response> {
  readonly async: (connection: Connection, ...args: Arguments) => Promise<Response>;
}

export interface LinkContext {
  readonly client: Client;
  readonly settings: ConnectionSettings;
  /** Reads like `read the Kafka topic "orders"`. */
  readonly action: string;
  readonly timeoutMs: number;
}

/** One connection. A broker answers its requests strictly in turn. Once broken, it is replaced. */
export class BrokerConnection {
  broken = false;
  private readonly connection: Connection;
  private readonly connected: Promise<void>;

  constructor(
    private readonly context: LinkContext,
    readonly address: Address,
  ) {
    const { client, settings, timeoutMs } = context;
    this.connection = new client.Connection("watersmeet", {
      tls: settings.tls,
      sasl: settings.sasl && { ...settings.sasl, lazyReauthentication: true },
      connectTimeout: Math.min(timeoutMs, CONNECT_TIMEOUT_MS),
      requestTimeout: timeoutMs,
    });
    for (const event of ["error", "close"] as const) this.connection.on(event, () => (this.broken = true));
    this.connected = new Promise((resolve, reject) => {
      void this.connection.connect(address.host, address.port, (error) => (error ? reject(error) : resolve()));
    });
  }

  /** Throws KafkaFailure. */
  async call<Arguments extends unknown[], Response>(
    api: Api<Arguments, Response>,
    ...args: NoInfer<Arguments>
  ): Promise<Response> {
    let isOpen = false;
    try {
      await this.connected;
      isOpen = true;
      return await api.async(this.connection, ...args);
    } catch (error) {
      const failure = failureOf(`${this.context.action} at ${textOfAddress(this.address)}`, error);
      if (!isOpen || failure.code === "NETWORK") this.close();
      throw failure;
    }
  }

  close(): void {
    this.broken = true;
    // A connection that failed to start does not tell those who wait for it, and its timer would hold the process.
    this.connection.emit("error", new Error("Connection closed"));
    this.connection.close(() => {});
    this.connection.socket?.destroy();
  }
}
