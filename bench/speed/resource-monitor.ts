import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { type ProcessStat, getProcessTree } from '../support/process-tree.ts';

/** Returns the process type for a Chromium child process, and the program name for any other process. */
function getProcessType({ pid, name }: ProcessStat): string {
  try {
    const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    const type = (/--utility-sub-type=(\w+)/.exec(command) ?? /--type=(\w+)/.exec(command))?.[1];
    // The CPU time of an exited renderer is attributed to the process that reaped it: the zygote or the browser.
    return type === 'zygote' ? 'renderer' : (type ?? name);
  } catch {
    return name;
  }
}

const listChildPids = (): number[] =>
  getProcessTree(process.pid).flatMap(({ pid, parentPid }) => (parentPid === process.pid ? pid : []));

/** Measures the CPU time and memory of a set of process trees. Linux only. */
export class ResourceMonitor {
  readonly #rootPids: number[];

  private constructor(rootPids: number[]) {
    this.#rootPids = rootPids;
  }

  /** Calls `start` and returns its result with a monitor of the child processes that it spawned. */
  static async monitorProcesses<Result>(start: () => Promise<Result>): Promise<[Result, ResourceMonitor]> {
    const existingPids = listChildPids();
    const result = await start();
    return [result, new ResourceMonitor(listChildPids().filter((pid) => !existingPids.includes(pid)))];
  }

  #listProcesses(): ProcessStat[] {
    return this.#rootPids.flatMap((rootPid) => getProcessTree(rootPid));
  }

  /** Returns the cumulative CPU time by process type. */
  getCpuMsByType(): Map<string, number> {
    const processesByType = Map.groupBy(this.#listProcesses(), getProcessType);
    return new Map(
      processesByType
        .entries()
        .map(([processType, processes]) => [processType, sumValues(processes.map(({ cpuMs }) => cpuMs))]),
    );
  }

  /** Returns the total proportional set size, which counts each shared memory page once. */
  async measureMemoryMb(): Promise<number> {
    const reports = this.#listProcesses().map(({ pid }) =>
      readFile(`/proc/${pid}/smaps_rollup`, 'utf8').catch(() => ''),
    );
    return (
      sumValues((await Promise.all(reports)).map((report) => Number(/^Pss:\s+(\d+)/m.exec(report)?.[1] ?? 0))) / 1024
    );
  }
}

export function sumValues(values: Iterable<number>): number {
  return Iterator.from(values).reduce((total, value) => total + value, 0);
}
