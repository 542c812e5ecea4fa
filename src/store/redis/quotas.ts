import { allAccounts, buildQuota, type Quota, type QuotaBudgets, type QuotaName } from '../quotas.ts';
import { keyPrefix, type RedisConnection } from './connection.ts';

export async function readQuota(
  connection: RedisConnection,
  budgets: QuotaBudgets,
  name: QuotaName,
  account: string,
): Promise<Quota> {
  const [usedBytes, totalBytes] = await connection.execute((redis) =>
    redis.hmget(`${keyPrefix}quota:${name}`, account, allAccounts),
  );
  return buildQuota(budgets[name], Number(usedBytes), Number(totalBytes));
}
