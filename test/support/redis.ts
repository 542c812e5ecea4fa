import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { spawnChild } from './children.ts';

export async function getFreePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts a real redis-server on loopback. `kill` and `start` restart it on the same port and files. */
export async function startRedis(...flags) {
  const directory = await mkdtemp(join(tmpdir(), 'leafmill-redis-'));
  const port = await getFreePort();
  // Sentinel requires a writable configuration file for its state.
  const configPath = join(directory, 'redis.conf');
  await writeFile(configPath, '');
  let child;
  const start = async () => {
    const baseArgs = ['--port', port, '--bind', '127.0.0.1', '--dir', directory, '--save', ''];
    child = spawnChild('redis-server', [configPath, ...baseArgs, ...flags], { stdio: ['ignore', 'pipe', 'inherit'] });
    let output = '';
    await new Promise((resolve, reject) => {
      child.on('error', reject).on('exit', () => reject(new Error(`redis-server on port ${port} exited: ${output}`)));
      child.stdout.on('data', (chunk) => {
        output += chunk;
        if (/ready to accept|Sentinel ID/i.test(output)) resolve();
      });
    });
  };
  const kill = async () => {
    if (child.kill('SIGKILL')) await once(child, 'exit');
  };
  const close = async () => {
    await kill();
    await rm(directory, { recursive: true });
  };
  await start();

  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    directory,
    start,
    kill,
    sendSignal: (name) => child.kill(name),
    close,
    [Symbol.asyncDispose]: close,
  };
}
