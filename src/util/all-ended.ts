/** Like `Promise.all`, but throws the first failure only once all have ended, so that no work goes on unseen. */
export async function allEnded(promises: readonly (Promise<unknown> | undefined)[]): Promise<void> {
  for (const outcome of await Promise.allSettled(promises.filter((promise) => promise !== undefined))) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
}
