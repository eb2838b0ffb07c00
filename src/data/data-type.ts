/** The type that an input declares for a column. It is plain data, so it can go to other threads and into checkpoints. */
export interface DataType {
  readonly kind: string;
}
