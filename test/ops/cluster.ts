import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { spawnChild } from '../support/children.ts';
import { createReaderClient, waitUntil } from '../support/leafmill.ts';
import { createAccount } from '../support/processes.ts';
import { getFreePort } from '../support/redis.ts';
import {
  getContainerEnvironment,
  expandVariables,
  image,
  getPodSpec,
  getBaseObject,
  repositoryRoot,
} from './manifests.ts';

const nobodyId = 65_534;
export const spawnUser = process.getuid() === 0 ? { uid: nobodyId, gid: nobodyId } : {};

/**
 * Returns the command that runs Leafmill. Copies Node.js and the checkout to `tempDirectory` if `spawnUser` cannot read
 * the originals.
 */
function getReadableCommand(tempDirectory) {
  const command = [process.execPath, join(repositoryRoot, 'src/cli.ts')];
  if (spawnSync(command[0], [command[1], '--version'], spawnUser).status === 0) return command;
  cpSync(process.execPath, join(tempDirectory, 'node'));
  for (const name of ['package.json', 'src', 'browsers', 'node_modules']) {
    cpSync(join(repositoryRoot, name), join(tempDirectory, name), { recursive: true, verbatimSymlinks: true });
  }
  execFileSync('chmod', ['-R', 'a+rX', tempDirectory]);
  return [join(tempDirectory, 'node'), join(tempDirectory, 'src/cli.ts')];
}

/**
 * Starts Redis with the command, configuration and readiness probe of its manifest. `start` restarts it after `stop`.
 */
async function startManifestRedis(secrets, directory) {
  const [container] = getBaseObject('StatefulSet', 'redis').spec.template.spec.containers;
  const env = { PATH: process.env.PATH, ...getContainerEnvironment(container, secrets) };
  const port = await getFreePort();
  const [program, ...args] = container.command.map((argument) =>
    expandVariables(argument, env).replace('/etc/redis', `${repositoryRoot}/k8s/base`),
  );
  const [probeProgram, ...probeArgs] = container.readinessProbe.exec.command.map((argument) =>
    argument.replace('redis-cli', `$& -p ${port}`),
  );
  let child;
  const start = async () => {
    child = spawnChild(program, [...args, '--bind', '127.0.0.1', '--port', port], { cwd: directory, stdio: 'ignore' });
    await waitUntil(() => spawnSync(probeProgram, probeArgs, { env }).status === 0, 'the Redis readiness probe');
  };
  const stop = async () => {
    if (child.kill('SIGKILL')) await once(child, 'exit');
  };
  await start();
  return { port, start, stop };
}

/**
 * Runs the manifests as non-root processes, with the image's entry point and variables and each pod's arguments,
 * variables and probes. Only addresses differ. `wrapCommand` returns the command that starts a container.
 */
export async function startCluster({ wrapCommand = ({ command }) => command } = {}) {
  await using stack = new AsyncDisposableStack();
  const tempDirectory = stack.use(mkdtempDisposableSync(join(tmpdir(), 'leafmill-pods-'))).path;
  const leafmillCommand = getReadableCommand(tempDirectory);
  const secrets = { LEAFMILL_SECRET: randomUUID(), REDIS_PASSWORD: randomUUID() };
  const redis = stack.adopt(await startManifestRedis(secrets, tempDirectory), ({ stop }) => stop());
  const stopCallbacks = [];
  stack.defer(() => Promise.all(stopCallbacks.map((stop) => stop())));

  function buildEnvironment(container) {
    const env = { ...image.env, ...getContainerEnvironment(container, secrets) };
    return {
      ...env,
      PATH: process.env.PATH,
      TINI_SUBREAPER: '1',
      HOST: '127.0.0.1',
      REDIS_URL: env.REDIS_URL.replace('@redis:6379', `@127.0.0.1:${redis.port}`),
      LEAFMILL_ALLOW_NETWORKS: '127.0.0.0/8',
      LEAFMILL_CHROMIUM: process.env.LEAFMILL_CHROMIUM,
    };
  }

  async function startPod(role, env = {}) {
    const [container] = getPodSpec(role).containers;
    const entrypoint = image.entrypoint.flatMap((argument) => (argument === 'leafmill' ? leafmillCommand : argument));
    const options = { ...spawnUser, cwd: '/', env: { ...buildEnvironment(container), PORT: '0', ...env } };
    const command = [...entrypoint, ...container.args];
    const [program, ...args] = wrapCommand({ container, command, env: options.env, leafmillCommand });
    const child = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
    // Use SIGTERM, because tini cannot forward SIGKILL.
    process.once('exit', () => child.kill('SIGTERM'));
    const exitPromise = once(child, 'exit');
    let log = '';
    child.stderr.on('data', (chunk) => {
      log += chunk;
    });
    const terminate = async () => {
      child.kill('SIGTERM');
      const [exitCode] = await exitPromise;
      return exitCode;
    };
    stopCallbacks.push(terminate);

    const [, port] = await waitUntil(() => {
      if (child.exitCode !== null) throw new Error(`The ${role} pod exited with code ${child.exitCode}: ${log}`);
      return /"port":(\d+).*"Listening"/.exec(log);
    });
    const origin = `http://127.0.0.1:${port}`;
    const runProbe = (name) =>
      fetch(origin + container[name].httpGet.path).then(
        ({ ok }) => ok,
        () => false,
      );
    for (const name of ['startupProbe', 'readinessProbe', 'livenessProbe']) await waitUntil(() => runProbe(name), name);
    const fetchMetrics = async () => (await fetch(`${origin}/metrics`)).text();
    return { role, pid: child.pid, origin, runProbe, fetchMetrics, terminate, getLog: () => log };
  }

  const env = buildEnvironment(getPodSpec('gateway').containers[0]);
  const key = await createAccount(env, 'load', { credits: 100_000, concurrency: 100 });
  const resources = stack.move();
  return {
    redis,
    startPod,
    createClient: (gateway) => createReaderClient(gateway.origin, key),
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}
