// Calls the methods of an object on another thread.
import type { MessagePort, Worker } from "node:worker_threads";
import { messageOf, OutputClosed, StepError, UsageError, WatersmeetError } from "../util/errors.js";

type Port = Worker | MessagePort;

/** An error as it crosses threads, which would otherwise lose its class. */
export interface SentError {
  readonly name: string;
  readonly message: string;
  readonly stack: string | undefined;
  readonly cause: SentError | undefined;
}

type Posted =
  | Readonly<{ call: number; method: string; args: unknown[] }>
  | Readonly<{ answer: number; value?: unknown; error?: SentError }>;

export type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer A) => infer R ? (...args: A) => Promise<Awaited<R>> : never;
};

export function errorToSend(error: unknown, depth = 0): SentError {
  const { name = "Error", stack, cause } = error instanceof Error ? error : ({} as Partial<Error>);
  return {
    name,
    message: messageOf(error),
    stack,
    cause: cause && depth < 4 ? errorToSend(cause, depth + 1) : undefined,
  };
}

export function errorReceived({ name, message, stack, cause }: SentError): Error {
  const Kind = [WatersmeetError, UsageError, StepError, OutputClosed].find((kind) => kind.name === name) ?? Error;
  return Object.assign(new Kind(message, cause && { cause: errorReceived(cause) }), { name, stack });
}

/** Offers `local` to the other end of the port, and gives what that offers. */
export function connect<Theirs extends object>(port: Port, local: object): Remote<Theirs> {
  const waiting = new Map<number, [resolve: (value: unknown) => void, reject: (error: Error) => void]>();
  const post = (posted: Posted): void => port.postMessage(posted);
  let calls = 0;
  const answer = async (call: number, method: string, args: unknown[]): Promise<void> => {
    try {
      post({ answer: call, value: await (local as Record<string, (...args: unknown[]) => unknown>)[method](...args) });
    } catch (error) {
      post({ answer: call, error: errorToSend(error) });
    }
  };
  port.on("message", (posted: Posted) => {
    if ("call" in posted) return void answer(posted.call, posted.method, posted.args);
    const [resolve, reject] = waiting.get(posted.answer)!;
    waiting.delete(posted.answer);
    if (posted.error) reject(errorReceived(posted.error));
    else resolve(posted.value);
  });
  const methodNamed =
    (method: string) =>
    (...args: unknown[]) =>
      new Promise((resolve, reject) => {
        waiting.set(++calls, [resolve, reject]);
        post({ call: calls, method, args });
      });
  return new Proxy({}, { get: (_, method: string) => methodNamed(method) }) as Remote<Theirs>;
}
