import { spawn } from 'node:child_process';

const runningChildren = new Set();
process.on('exit', () => runningChildren.forEach((child) => child.kill('SIGKILL')));

/** Calls `spawn`, and kills the child when this process exits, including after a test failure. */
export function spawnChild(...args) {
  const child = spawn(...args);
  runningChildren.add(child);
  return child.on('exit', () => runningChildren.delete(child));
}
