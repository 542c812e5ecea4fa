import { availableParallelism } from 'node:os';

export interface ProcessPoolSize {
  maxProcesses: number;
  /** The limit on each process's resident memory. */
  maxRssMb: number;
}

/** The fraction of the container's memory limit that document and OCR processes and large pages may use together. */
const extractionFraction = 0.6;
const largePageFraction = 0.25;
/** The heap limit of one extraction thread. */
const minLargePageMb = 1024;
const minRssMb = 400;
const maxRssMb = 1536;

/** Returns the total heap size of the threads for large pages. `memoryLimitBytes` is 0 if there is no limit. */
export function computeLargePageBudgetMb(memoryLimitBytes = process.constrainedMemory()): number {
  return Math.max(minLargePageMb, convertLimitToMb(memoryLimitBytes) * largePageFraction);
}

/**
 * Sizes the text and OCR process pools to the CPU count and the container's memory limit, which is 0 if there is none.
 * Each pool has at least one process of `minRssMb`.
 */
export function computeProcessPoolSizes(
  memoryLimitBytes = process.constrainedMemory(),
  cpuCount = availableParallelism(),
): { text: ProcessPoolSize; ocr: ProcessPoolSize } {
  const budgetMb = convertLimitToMb(memoryLimitBytes) * extractionFraction - computeLargePageBudgetMb(memoryLimitBytes);
  const ocr = computePoolSize(budgetMb / 3, Math.min(Math.ceil(cpuCount / 2), 4));
  const textBudgetMb = budgetMb - ocr.maxProcesses * ocr.maxRssMb;
  return { text: computePoolSize(textBudgetMb, Math.min(Math.max(2, cpuCount), 4)), ocr };
}

function convertLimitToMb(memoryLimitBytes: number): number {
  return (memoryLimitBytes || Number.MAX_SAFE_INTEGER) / 2 ** 20;
}

/** Divides `budgetMb` among up to `processLimit` processes. Beyond the second, each needs twice `minRssMb`. */
function computePoolSize(budgetMb: number, processLimit: number): ProcessPoolSize {
  const affordableCount = Math.max(budgetMb >= 2 * minRssMb ? 2 : 1, Math.floor(budgetMb / (2 * minRssMb)));
  const maxProcesses = Math.min(processLimit, affordableCount);
  return { maxProcesses, maxRssMb: Math.min(maxRssMb, Math.max(minRssMb, Math.floor(budgetMb / maxProcesses))) };
}
