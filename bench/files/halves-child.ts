// Runs a job twice at once, on threads that never meet. No job on two threads can be faster than this on half the input.
import { once } from "node:events";
import { isMainThread, Worker } from "node:worker_threads";
import { runJob } from "watersmeet";

const [job, ...args] = process.argv.slice(2);
const twin = isMainThread ? new Worker(new URL(import.meta.url), { argv: [job, ...args] }) : undefined;
await Promise.all([runJob(job, { args }), twin && once(twin, "exit")]);
