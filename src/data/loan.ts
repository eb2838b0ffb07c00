/** Memory that a source has only lent to the job, counted by reference. Its batches hold it until they have passed. */
export class Loan {
  private holders = 1;

  /** `onPassed` takes back the columns that were read with the rows, and `onFree` the rows themselves. */
  constructor(
    private readonly onPassed: () => void,
    private readonly onFree: () => void,
  ) {}

  /** Call once, when the job has dealt with the last batch of these rows. */
  pass(): void {
    this.onPassed();
    this.release();
  }

  hold(): this {
    this.holders++;
    return this;
  }

  release(): void {
    if (--this.holders === 0) this.onFree();
  }
}
