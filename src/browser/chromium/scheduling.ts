import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const execFileAsync = promisify(execFile);

/**
 * Sets Linux's SCHED_BATCH policy on Chromium's processes, which their future children inherit. The CPU share is
 * unchanged, but the hundreds of IPC messages per page no longer preempt their sender. Rejects if it is unsupported.
 */
export async function setBatchScheduling(processGroupId: number): Promise<void> {
  const { stdout } = await execFileAsync('pgrep', ['-g', String(processGroupId)]);
  const pids = stdout.trim().split('\n');
  await Promise.all(pids.map((pid) => execFileAsync('chrt', ['--batch', '--all-tasks', '--pid', '0', pid])));
}
