// Only this folder knows checkpoints of format 1. It turns them into the current form as they are read.
import type { Manifest } from "../manifest.js";

/**
 * Segments and queued records are read as they are. Format 2 only added a flag that a record has nanoseconds, and no
 * record of format 1 has that bit set.
 */
export function fromFormat1(manifest: Manifest): Manifest {
  return manifest;
}
