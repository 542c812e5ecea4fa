import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { waitUntil } from '../../test/support/leafmill.ts';

export interface Cgroup extends AsyncDisposable {
  /** Calls `start` inside the cgroup, so that the processes that it spawns stay there. */
  startInCgroup<T>(start: () => Promise<T>): Promise<T>;
  getPeakBytes(): number;
  getOomKillCount(): number;
}

/** Creates a cgroup with a memory limit. Needs root, and the memory controller of cgroup version 1. */
export function createCgroup(name: string, limitBytes: number): Cgroup {
  const parentPath = /^\d+:memory:(.*)/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1];
  assert.ok(parentPath, 'This check needs the memory controller of cgroup version 1.');
  const parentDirectory = join('/sys/fs/cgroup/memory', parentPath);
  const directory = join(parentDirectory, `leafmill-${name}-${process.pid}`);
  const readCgroupFile = (fileName: string): string => readFileSync(join(directory, fileName), 'utf8');
  const joinCgroup = (path: string): void => writeFileSync(join(path, 'cgroup.procs'), String(process.pid));
  mkdirSync(directory);
  writeFileSync(join(directory, 'memory.limit_in_bytes'), String(limitBytes));
  return {
    startInCgroup(start) {
      joinCgroup(directory);
      return start().finally(() => joinCgroup(parentDirectory));
    },
    getPeakBytes: () => Number(readCgroupFile('memory.max_usage_in_bytes')),
    getOomKillCount: () => Number(/^oom_kill (\d+)/m.exec(readCgroupFile('memory.oom_control'))![1]),
    async [Symbol.asyncDispose]() {
      await waitUntil(() => readCgroupFile('cgroup.procs') === '');
      rmdirSync(directory);
    },
  };
}
