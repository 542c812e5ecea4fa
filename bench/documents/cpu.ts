import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const msPerTick = 10;

function readCpuTicks(pid, firstField) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return Number(fields[firstField - 3]) + Number(fields[firstField - 2]);
}

/** Returns the user and system time of all threads of this process and its running and exited children. */
function getTotalCpuMs() {
  const childPids = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').split(' ').filter(Boolean);
  const childTicks = childPids.reduce((sum, pid) => sum + readCpuTicks(pid, 14), readCpuTicks('self', 16));
  const { user, system } = process.cpuUsage();
  return childTicks * msPerTick + (user + system) / 1000;
}

/**
 * Waits until CPU usage stops, then returns the total. A child continues JIT compilation and garbage collection after
 * it responds, which must not be attributed to the next task.
 */
async function waitForIdleCpu() {
  for (let previousMs = getTotalCpuMs(); ; previousMs = getTotalCpuMs()) {
    await sleep(200);
    if (getTotalCpuMs() - previousMs < msPerTick / 2) return getTotalCpuMs();
  }
}

/** Returns the CPU time of one call of `task`. Repeats it for at least 30 ticks, since the kernel counts in ticks. */
export async function measureCpuMs(task) {
  const startMs = getTotalCpuMs();
  let callCount = 0;
  do {
    await task();
    callCount++;
  } while (getTotalCpuMs() - startMs < 30 * msPerTick);
  return ((await waitForIdleCpu()) - startMs) / callCount;
}

export function computeMedian(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}
