import { createInterface } from 'node:readline';
import { formatJsonLine } from '../../../src/core/json-line.ts';
import type { PageResult, Workload } from '../workload.ts';

export const concurrency = Number(process.env['CONCURRENCY']);

export function writeResult(result: PageResult | null): void {
  process.stdout.write(formatJsonLine(result));
}

/** Calls `runWorkload` for each line of standard input until it closes, and writes `null` after each workload. */
export async function serveWorkloads(runWorkload: (workload: Workload) => Promise<unknown>): Promise<void> {
  for await (const line of createInterface(process.stdin)) {
    await runWorkload(JSON.parse(line));
    writeResult(null);
  }
}
