import { keyPrefix, type RedisConnection } from './connection.ts';

/** Every command that the store runs, with arguments of a valid arity. `KEY` is a key or a channel. */
export const requiredCommands = [
  ...[
    'DEL',
    'EXISTS',
    'GET',
    'HGETALL',
    'INCR',
    'LLEN',
    'MGET',
    'SMEMBERS',
    'TYPE',
    'UNLINK',
    'ZCARD',
    'ZPOPMIN',
    'SUBSCRIBE',
    'UNSUBSCRIBE',
  ].map((name) => `${name} KEY`),
  ...[
    'DECRBY',
    'HDEL',
    'HEXISTS',
    'HGET',
    'HMGET',
    'HSTRLEN',
    'INCRBY',
    'MSET',
    'PEXPIRE',
    'PEXPIREAT',
    'PUBLISH',
    'RPUSH',
    'SADD',
    'SET',
    'SREM',
    'ZREM',
    'ZSCAN',
    'ZSCORE',
  ].map((name) => `${name} KEY 0`),
  ...['HINCRBY', 'HSET', 'HSETNX', 'LRANGE', 'ZADD', 'ZCOUNT', 'ZRANGE'].map((name) => `${name} KEY 0 0`),
  'EVALSHA 0 0',
  'PING',
  'SCAN 0',
  'TIME',
];

function createPermissionError(commandNames: string[], cause?: unknown): Error {
  return new Error(
    `The Redis user of REDIS_URL may not run ${commandNames.join(', ')} on the keys and channels ${keyPrefix}*. ` +
      `Grant it the ACL rules "~${keyPrefix}* &${keyPrefix}* +@all -@dangerous +info".`,
    { cause },
  );
}

/** Returns a rejection handler that converts a NOPERM reply to `commandName` to a permission error. */
export function convertPermissionError(commandName: string): (error: Error) => never {
  return (error) => {
    throw error.message.startsWith('NOPERM') ? createPermissionError([commandName], error) : error;
  };
}

/** Throws if the user lacks a permission. Redis does not roll back a script, so a denied command would corrupt the data. */
export async function assertPermissions(connection: RedisConnection): Promise<void> {
  const commands = requiredCommands.map((command) => command.replace('KEY', `${keyPrefix}permission-check`).split(' '));
  const deniedNames = await connection
    .runScript<string[]>('list-denied-commands', { commands })
    .catch(convertPermissionError('EVAL'));
  if (deniedNames.length > 0) throw createPermissionError(deniedNames);
}
