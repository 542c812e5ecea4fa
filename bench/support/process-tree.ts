import { readdirSync, readFileSync } from 'node:fs';

export interface ProcessStat {
  pid: number;
  name: string;
  parentPid: number;
  /** CPU time of the process and of the children that it has reaped. */
  cpuMs: number;
  residentMb: number;
}

const msPerTick = 10;
const pagesPerMb = 256;

function readProcessStat(pid: string): ProcessStat[] {
  try {
    const [, name = '', rest = ''] = /\((.*)\) (.*)/s.exec(readFileSync(`/proc/${pid}/stat`, 'utf8')) ?? [];
    const fields = rest.split(' ').map(Number);
    const cpuMs = fields.slice(11, 15).reduce((sum, ticks) => sum + ticks * msPerTick, 0);
    return [{ pid: Number(pid), name, parentPid: fields[1]!, cpuMs, residentMb: fields[21]! / pagesPerMb }];
  } catch {
    // The process exited after /proc was listed.
    return [];
  }
}

/** Returns the process `rootPid` and its descendants, parents first. Linux only. */
export function getProcessTree(rootPid: number): ProcessStat[] {
  const processes = readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap(readProcessStat);
  const tree = processes.filter(({ pid }) => pid === rootPid);
  for (const { pid } of tree) tree.push(...processes.filter(({ parentPid }) => parentPid === pid));
  return tree;
}
