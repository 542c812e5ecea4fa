import { readdirSync, readFileSync } from 'node:fs';
import { type Redis, ReplyError } from 'ioredis';
import { StoreFullError, StoreUnavailableError } from '../store.ts';
import { taskResultTtlMs } from '../tasks.ts';

/** The prefix of every key and channel. `lua/lib/1-base.lua` repeats this string. */
export const keyPrefix = 'leafmill:';

const defaultCommandTimeoutMs = 2000;
const timeoutTickCount = 8;

/** Matches the error code of a Redis that is full, loading, blocked, unable to persist, or no longer the primary. */
const unavailableReplyPattern = /^(?:OOM|LOADING|BUSY|MISCONF|READONLY|MASTERDOWN|NOREPLICAS)\b/;

/** ioredis reports connection failures as plain or Redis errors, so these types always indicate a bug. */
const programmingErrorTypes = [TypeError, RangeError, ReferenceError, SyntaxError];

type ScriptCommands = Record<string, (json: string, bytes: Buffer | string) => Promise<unknown>>;

/** Returns the Lua files in `directory`, sorted by name. */
function readScripts(directory: URL): [name: string, source: string][] {
  return readdirSync(directory)
    .filter((fileName) => fileName.endsWith('.lua'))
    .toSorted()
    .map((fileName) => [fileName.slice(0, -'.lua'.length), readFileSync(new URL(fileName, directory), 'utf8')]);
}

/**
 * Returns `library` without the top-level functions that `body` never reaches. Redis would allocate a closure for each of
 * them at every call of the script.
 */
function removeUnusedFunctions(library: string, body: string): string {
  // A local function is visible only to the code after it, so one backward pass finds every caller.
  const parts = library.replace(/^--.*/gm, '').split(/^(local function .*?^end$)/ms);
  return parts.reduceRight((laterParts, part) => {
    const name = /^local function (\w+)/.exec(part)?.[1];
    return !name || (laterParts + body).includes(name) ? part + laterParts : laterParts;
  }, '');
}

/** Converts an outage to a store error. Returns any other error unchanged. */
function convertRedisError(error: unknown, commandTimeoutMs: number): unknown {
  if (error instanceof ReplyError) {
    const code = unavailableReplyPattern.exec((error as Error).message)?.[0];
    if (!code) return error;
    if (code === 'OOM')
      return new StoreFullError('Redis is out of memory: it has reached maxmemory.', { cause: error });
    return new StoreUnavailableError(`Redis is unavailable: it replied with ${code}.`, { cause: error });
  }
  if (programmingErrorTypes.some((type) => error instanceof type)) return error;
  const message = `Redis is unavailable: the connection is down, or a command timed out after ${commandTimeoutMs} ms.`;
  return new StoreUnavailableError(message, { cause: error });
}

/** Wraps a Redis client: registers the Lua scripts, and reports outages as `StoreUnavailableError`. */
export class RedisConnection {
  readonly #redis: Redis;
  readonly #commandTimeoutMs: number;

  constructor(redis: Redis, commandTimeoutMs = defaultCommandTimeoutMs) {
    this.#redis = redis;
    this.#commandTimeoutMs = commandTimeoutMs;
    const library = readScripts(new URL('lua/lib/', import.meta.url))
      .map(([, source]) => source)
      .join('\n');
    for (const [name, source] of readScripts(new URL('lua/', import.meta.url))) {
      const [shebang, ...bodyLines] = source.split('\n');
      const code = bodyLines.filter((line) => !line.startsWith('--'));
      const body = ['local reply = (function()', ...code, 'end)()', 'saveRecords()', 'return reply'].join('\n');
      const constants = `local taskResultTtlMs = ${taskResultTtlMs}`;
      const lua = [shebang, constants, removeUnusedFunctions(library, body), body].join('\n');
      redis.defineCommand(`lua:${name}`, { numberOfKeys: 0, lua });
    }
  }

  /**
   * Runs `lua/NAME.lua` with `args` as JSON in ARGV[1] and `bytes` in ARGV[2]. The type checker cannot check `args`
   * against the script, so pass an object literal that names each argument, and never a spread or an interface value.
   */
  runScript<Reply>(name: string, args: object = {}, bytes?: Uint8Array): Promise<Reply> {
    const body = bytes ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) : '';
    return this.execute(
      (redis) => (redis as unknown as ScriptCommands)[`lua:${name}`]!(JSON.stringify(args), body) as Promise<Reply>,
    );
  }

  /** Like `runScript`, but returns the strings in the reply as buffers. */
  runBinaryScript<Reply>(name: string, args: object): Promise<Reply> {
    return this.runScript(`${name}Buffer`, args);
  }

  /**
   * Runs `command`, and fails once Redis has sent nothing for the command timeout. That is counted in timer ticks, so
   * neither a blocked event loop nor the large replies to earlier commands are taken for an outage.
   */
  async execute<Reply>(command: (redis: Redis) => Promise<Reply>): Promise<Reply> {
    const { promise, resolve, reject } = Promise.withResolvers<Reply>();
    let previousByteCount: number | undefined;
    let silentTickCount = 0;
    using _timer = setInterval(() => {
      const byteCount = this.#redis.stream?.bytesRead;
      silentTickCount = byteCount === previousByteCount ? silentTickCount + 1 : 1;
      previousByteCount = byteCount;
      if (silentTickCount === timeoutTickCount) reject(new Error('Command timed out'));
    }, this.#commandTimeoutMs / timeoutTickCount);
    try {
      command(this.#redis).then(resolve, reject);
      return await promise;
    } catch (error) {
      throw convertRedisError(error, this.#commandTimeoutMs);
    }
  }

  /**
   * Sets the string `key` to `value` unless it exists, and returns the stored value. Reads first, because a full Redis
   * rejects even a `SET NX` that would change nothing.
   */
  setIfAbsent(key: string, value: string): Promise<string> {
    return this.execute(async (redis) => {
      const storedValue = await redis.get(keyPrefix + key);
      if (storedValue !== null) return storedValue;
      return (await redis.set(keyPrefix + key, value, 'NX', 'GET')) ?? value;
    });
  }
}
