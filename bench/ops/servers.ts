import { once } from 'node:events';
import { spawnChild } from '../../test/support/children.ts';
import { waitUntil } from '../../test/support/leafmill.ts';

/** Starts `command` in `directory`, and returns when `isReady` does. Disposing of the result kills the process. */
export async function startServer(
  directory: string,
  [program, ...args]: string[],
  isReady: () => boolean | Promise<boolean>,
): Promise<AsyncDisposable> {
  await using stack = new AsyncDisposableStack();
  const env = { PATH: process.env['PATH'], HOME: directory };
  const child = spawnChild(program, args, { cwd: directory, env, stdio: ['ignore', 'ignore', 'pipe'] });
  stack.defer(async () => {
    if (child.kill('SIGKILL')) await once(child, 'exit');
  });
  let log = '';
  child.stderr.on('data', (chunk: Buffer) => {
    log += chunk.toString();
  });
  await waitUntil(() => {
    if (child.exitCode !== null) throw new Error(`${program} exited with code ${child.exitCode}: ${log}`);
    return isReady();
  }, program);
  return stack.move();
}

export const isUrlOk = (url: string): Promise<boolean> =>
  fetch(url).then(
    ({ ok }) => ok,
    () => false,
  );
