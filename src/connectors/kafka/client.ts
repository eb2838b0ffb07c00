// We use the client's connections and request codecs, by callback. Its promises need a newer Node than we do.
import type * as Platformatic from "@platformatic/kafka";
import { codeOf, WatersmeetError } from "../../util/errors.js";

export type Client = typeof Platformatic;
export type Decompress = (codec: number, bytes: Buffer) => Buffer;

export async function loadClient(): Promise<Client> {
  try {
    const client = await import("@platformatic/kafka");
    // Under DEBUG=* it would print the bytes of each request, passwords and records among them.
    client.loggers.protocol.enabled = false;
    return client;
  } catch (error) {
    if (codeOf(error) !== "ERR_MODULE_NOT_FOUND") throw error;
    // With no version named, npm on Node 20 takes an old one.
    throw new WatersmeetError("Kafka needs a client package. Install it with: npm install @platformatic/kafka@2.15.0");
  }
}

export async function loadDecompress(client: Client): Promise<Decompress> {
  const { zstd } = client.compressionsAlgorithms;
  // Node 20 has no zstd of its own.
  const unzstd = zstd.available ? undefined : (await import("hyparquet-compressors")).decompressZstd;
  return (codec, bytes) => {
    const plain =
      codec === zstd.bitmask && unzstd
        ? unzstd(bytes)
        : client.compressionsAlgorithmsByBitmask[codec].decompressSync(bytes);
    return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
  };
}
