import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';

const maxOutputChars = 4000;
const removeOptions = { recursive: true, force: true, maxRetries: 3 };

export interface SpawnOptions {
  /** The browser's name, for error messages. */
  name: string;
  path: string;
  env: NodeJS.ProcessEnv;
  /** Returns the arguments. `profileDirectory` is private to the browser, and is deleted when it exits. */
  getArgs: (profileDirectory: string) => string[];
}

export interface SpawnedBrowser {
  profileDirectory: string;
  /** The browser's file descriptor 3. It closes when this process exits, for any reason. */
  output: Writable;
  /** The browser's file descriptor 4. */
  input: Readable;
  /** The id of the process group that contains all of the browser's processes. Undefined if the spawn failed. */
  processGroupId: number | undefined;
  /** Resolves when the process has exited and its profile is deleted, to its exit status and the end of its stderr. */
  terminationPromise: Promise<string>;
  kill(): void;
}

function createProfileDirectory(name: string): string {
  try {
    return mkdtempSync(join(tmpdir(), `leafmill-${name.toLowerCase()}-`));
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    throw new Error(
      `${name} could not be started: its profile cannot be created in ${tmpdir()} (${code}). Set TMPDIR to a writable directory.`,
      { cause },
    );
  }
}

/** Spawns a browser with a temporary profile. Its own process group keeps a terminal's SIGINT from interrupting a drain. */
export function spawnBrowser({ name, path, env, getArgs }: SpawnOptions): SpawnedBrowser {
  const profileDirectory = createProfileDirectory(name);
  const hasProcessGroup = process.platform !== 'win32';
  const child = spawn(path, getArgs(profileDirectory), {
    env,
    detached: hasProcessGroup,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
  });
  let output = '';
  const appendOutput = (text: string): void => {
    output = (output + text).slice(-maxOutputChars);
  };
  child.stderr!.setEncoding('utf8').on('data', appendOutput);
  child.on('error', (error) => appendOutput(error.message));

  let isTerminated = false;
  function killProcessGroup(): void {
    if (isTerminated || child.pid === undefined) return;
    try {
      process.kill(hasProcessGroup ? -child.pid : child.pid, 'SIGKILL');
    } catch {
      // All of the processes have already exited.
    }
  }
  function cleanUpOnExit(): void {
    killProcessGroup();
    rmSync(profileDirectory, removeOptions);
  }
  process.once('exit', cleanUpOnExit);
  // Child processes can outlive a crashed main process.
  child.once('exit', killProcessGroup);

  const termination = Promise.withResolvers<string>();
  child.once('close', (code, signal) => {
    isTerminated = true;
    const status = signal ? `signal ${signal}` : `exit code ${code}`;
    // A profile that cannot be deleted must not prevent the browser's replacement.
    void Promise.allSettled([rm(profileDirectory, removeOptions)]).then(() => {
      process.off('exit', cleanUpOnExit);
      termination.resolve(`(${status}): ${output.trim() || 'it wrote no error message.'}`);
    });
  });
  return {
    profileDirectory,
    output: child.stdio[3] as Writable,
    input: child.stdio[4] as Readable,
    processGroupId: child.pid,
    terminationPromise: termination.promise,
    kill: killProcessGroup,
  };
}
