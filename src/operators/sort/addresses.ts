// An address names a record among many batches in 31 bits: the number of its batch, and then its index there.
import { BATCH_SIZE } from "../../data/batch.js";

const INDEX_BITS = Math.log2(BATCH_SIZE) | 0;
const INDEX_MASK = BATCH_SIZE - 1;

export const MOST_BATCHES = 2 ** (31 - INDEX_BITS) - 1;

export const addressOf = (batch: number, index: number): number => (batch << INDEX_BITS) | index;
export const batchOfAddress = (address: number): number => address >> INDEX_BITS;
export const indexOfAddress = (address: number): number => address & INDEX_MASK;
