/** What a source or a sink may declare about itself. */
export interface Connector {
  /** Names it in the ledger, in messages, in dead letters and in checkpoints. */
  readonly name?: string;
  /** What it reads or writes, so that a job can refuse to write over its own input. */
  readonly location?: ConnectorLocation;
  /** How another thread or process makes it again. A job without closures then needs no job module. */
  readonly descriptor?: ConnectorDescriptor;
}

export type ConnectorLocation = Readonly<
  /** A file, a folder or a glob. */
  | { kind: "file"; path: string }
  /** Standard input for a source, and standard output for a sink. */
  | { kind: "stdio" }
  /** The options are those of `kafkaSource` or `kafkaSink`. On a cluster, Flink's own connector works from them. */
  | { kind: "kafka"; options: { readonly topic: string; readonly brokers?: string | readonly string[] } }
>;

/** A call that gives an equal source or sink. */
export interface ConnectorDescriptor {
  /** The file URL of a module, such as its own `import.meta.url`, or an entry point of this package. */
  readonly module: string;
  /** The name under which that module exports the function. */
  readonly export: string;
  /** The function's arguments, which must be plain data. */
  readonly args: readonly unknown[];
}
