// Reads the address of a topic: kafka://host:port/topic?start=…&stop=end&group=…
import { quoted, UsageError } from "../../util/errors.js";
import type { KafkaReadOptions } from "./types.js";

const FORM = "kafka://host:port/topic";

export function isKafkaUrl(target: unknown): target is `kafka://${string}` {
  return typeof target === "string" && target.startsWith("kafka://");
}

/** Quotes a URL without the parts that could hold a password. */
export function quotedUrl(url: string): string {
  return quoted(url.replace(/:\/\/.*@/s, "://…@").replace(/(:\/\/.*?)\?.*/s, "$1?…"));
}

function parse(url: string, allowed: readonly string[]): { brokers?: string; topic: string; query: URLSearchParams } {
  const [, brokers, topic, search = ""] = /^kafka:\/\/([^/?]*)\/([^/?]+)(?:\?(.*))?$/.exec(url) ?? [];
  // A plus is a zone's offset, and no space.
  const query = new URLSearchParams(search.replaceAll("+", "%2B"));
  if (url.includes("@") || /[?&][^=&]*(?:user|pass|secret|token|sasl)[^=&]*=/i.test(url)) {
    throw new UsageError(
      "A kafka:// URL takes no credentials, since other users can see a command line. " +
        "Set WATERSMEET_KAFKA_SASL_MECHANISM, WATERSMEET_KAFKA_SASL_USERNAME and WATERSMEET_KAFKA_SASL_PASSWORD.",
    );
  }
  if (topic === undefined) throw new UsageError(`${quotedUrl(url)} is not a topic. Give ${FORM}.`);
  if ([...query.keys()].some((name) => !allowed.includes(name))) {
    const takes = allowed.length > 0 ? `only the parameters ${allowed.join(", ")}` : "no parameters as an output";
    throw new UsageError(`${quotedUrl(url)} takes ${takes}.`);
  }
  return { brokers: brokers || undefined, topic, query };
}

const READ_PARAMETERS = ["start", "stop", "group"];

export function topicToRead(url: string): KafkaReadOptions {
  const { query, ...address } = parse(url, READ_PARAMETERS);
  const [startAt, stop, groupId] = READ_PARAMETERS.map((name) => query.get(name) ?? undefined);
  if (stop !== undefined && stop !== "end") throw new UsageError(`A topic can only stop at its end. Give stop=end.`);
  return { ...address, startAt, stopAtEnd: stop === "end", groupId };
}

export function topicToWrite(url: string): { brokers?: string; topic: string } {
  const { brokers, topic } = parse(url, []);
  return { brokers, topic };
}
