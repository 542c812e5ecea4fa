import type { CounterStore } from '../counters.ts';
import type { RedisConnection } from './connection.ts';

export function createRedisCounterStore(connection: RedisConnection): CounterStore {
  return {
    async incrementCounter({ key, token, amount, limit, ttlMs }) {
      return (await connection.runScript('increment-counter', { key, token, amount, limit, ttlMs })) === 1;
    },
  };
}
