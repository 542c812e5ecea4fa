import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const execFileAsync = promisify(execFile);

export interface SystemMemory {
  totalBytes: number;
  getAvailableBytes(): number;
}

function sumMatches(text: string, pattern: RegExp): number {
  return text.matchAll(pattern).reduce((sum, [, value]) => sum + Number(value), 0);
}

/** Returns the path of `memory.stat` for this process's cgroup, version 1 or 2. A container may mount it as the root. */
function findCgroupStatPath(): string | undefined {
  const cgroups = readFileSync('/proc/self/cgroup', 'utf8');
  const version1Path = /^\d+:memory:(.*)/m.exec(cgroups)?.[1];
  const mountPath = version1Path ? '/sys/fs/cgroup/memory' : '/sys/fs/cgroup';
  const cgroupPath = version1Path ?? /^0::(.*)/m.exec(cgroups)?.[1] ?? '';
  return [join(mountPath, cgroupPath, 'memory.stat'), join(mountPath, 'memory.stat')].find((path) => existsSync(path));
}

/** Returns the memory of this process's cgroup if it has a limit, and otherwise the machine's. */
export function getSystemMemory(): SystemMemory {
  // Other systems count their file cache as used, so they would always appear to be low on memory.
  if (process.platform !== 'linux') return { totalBytes: totalmem(), getAvailableBytes: () => Infinity };
  const totalBytes = Math.min(process.constrainedMemory() || Infinity, totalmem());
  const statPath = totalBytes < totalmem() ? findCgroupStatPath() : undefined;
  // A cgroup's usage includes its file cache, which grows up to the limit and which the kernel reclaims on demand.
  const getFileCacheBytes = (): number =>
    statPath ? sumMatches(readFileSync(statPath, 'utf8'), /^(?:in)?active_file (\d+)/gm) : 0;
  return { totalBytes, getAvailableBytes: () => process.availableMemory() + getFileCacheBytes() };
}

/** Returns the resident set size of each of `pids` that is running. Shared pages are counted in every process. */
export async function getResidentBytes(pids: number[]): Promise<Map<number, number>> {
  // `ps` fails if none of the processes is running.
  const { stdout } = await execFileAsync('ps', ['-o', 'pid=,rss=', '-p', pids.join(',')]).catch(() => ({ stdout: '' }));
  return new Map(stdout.matchAll(/(\d+) +(\d+)/g).map(([, pid, kilobytes]) => [Number(pid), Number(kilobytes) * 1024]));
}

/** Returns the memory that each of `pids` has allocated: on Linux its anonymous, shared and swapped pages, elsewhere its RSS. */
export async function getAllocatedBytes(pids: number[]): Promise<Map<number, number>> {
  if (process.platform !== 'linux') return getResidentBytes(pids);
  const bytesByPid = new Map<number, number>();
  for (const pid of pids) {
    try {
      const status = readFileSync(`/proc/${pid}/status`, 'utf8');
      bytesByPid.set(pid, sumMatches(status, /^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)/gm) * 1024);
    } catch {
      // The process has exited.
    }
  }
  return bytesByPid;
}
