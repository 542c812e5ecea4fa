import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { spawnChild } from './children.ts';
import { testEnv, waitUntil } from './leafmill.ts';

export const cliPath = join(import.meta.dirname, '../../src/cli.ts');

function buildEnvironment(env) {
  return {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    LEAFMILL_CHROMIUM: process.env.LEAFMILL_CHROMIUM,
    ...testEnv,
    ...env,
  };
}

/** Runs `leafmill ARGS` until it exits, and returns its exit code and output. */
export function runCli(args, { env, input = '', cwd } = {}) {
  return new Promise((resolve) => {
    const options = { env: buildEnvironment(env), cwd, maxBuffer: 2 ** 28 };
    const onExit = (error, stdout, stderr) => resolve({ code: error ? error.code : 0, stdout, stderr });
    execFile(process.execPath, [cliPath, ...args], options, onExit).stdin.end(input);
  });
}

/** Spawns `leafmill ARGS` and returns when it is listening. `getLogs` returns its parsed log lines. */
export async function startRole(args, env, entryPath = cliPath) {
  const child = spawnChild(process.execPath, [entryPath, ...args], {
    env: buildEnvironment(env),
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].on('data', (chunk) => {
      output[name] += chunk;
    });
  const exitPromise = once(child, 'exit');
  const parseLogs = () => (output.stderr.match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line));
  const { port } = await waitUntil(() => {
    if (child.exitCode !== null)
      throw new Error(`leafmill ${args.join(' ')} exited with code ${child.exitCode}: ${output.stderr}`);
    return parseLogs().find(({ msg }) => msg === 'Listening');
  });
  const stop = async (signal = 'SIGTERM') => {
    child.kill(signal);
    return (await exitPromise)[0];
  };
  return {
    child,
    port,
    origin: `http://127.0.0.1:${port}`,
    output,
    getLogs: parseLogs,
    stop,
    [Symbol.asyncDispose]: () => stop('SIGKILL'),
  };
}

/** Creates an account through the CLI, in the store that `env` configures, and returns its API key. */
export async function createAccount(env, name, { credits = 10_000, concurrency = 10 } = {}) {
  const args = ['accounts', 'create', name, '--credits', credits, '--concurrency', concurrency, '--json'];
  const { stdout, stderr, code } = await runCli(args, { env });
  if (code !== 0) throw new Error(`leafmill accounts create ${name} exited with code ${code}: ${stderr}`);
  return JSON.parse(stdout).key;
}
