import { mebibytes, ratio, table } from "../tables.js";
import type { ProcessRun } from "./process.js";

export interface Comparison {
  readonly name: string;
  readonly ours: ProcessRun;
  readonly peerName: string;
  readonly peer: ProcessRun;
}

export function comparisonTable(comparisons: readonly Comparison[]): string {
  return table(comparisons, [
    ["Whole process", ({ name }) => name],
    ["Seconds", ({ ours }) => ours.seconds.toFixed(2)],
    ["MiB", ({ ours }) => mebibytes(ours.peakBytes)],
    ["Peer", ({ peerName }) => peerName],
    ["Its seconds", ({ peer }) => peer.seconds.toFixed(2)],
    ["Its MiB", ({ peer }) => mebibytes(peer.peakBytes)],
    ["Time ratio", ({ ours, peer }) => ratio(ours.seconds, peer.seconds)],
    ["Memory ratio", ({ ours, peer }) => ratio(ours.peakBytes, peer.peakBytes)],
  ]);
}
