const SIGNALS = ["SIGINT", "SIGTERM"] as const;
export type StopSignal = (typeof SIGNALS)[number];

/** Each listener fires once, so that a second signal ends the process at once. Gives the function that removes them. */
export function onInterrupt(stop: (signal: StopSignal) => void): () => void {
  for (const name of SIGNALS) process.once(name, stop);
  return () => SIGNALS.forEach((name) => process.off(name, stop));
}

export async function untilInterrupted(): Promise<void> {
  let stopListening = (): void => {};
  await new Promise((resolve) => (stopListening = onInterrupt(resolve)));
  stopListening();
}
