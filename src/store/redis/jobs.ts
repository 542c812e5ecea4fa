import {
  buildJobList,
  estimateEntryBytes,
  skippedEntryBytes,
  type FrontierEntry,
  type Job,
  type JobRow,
  type JobStore,
  type JobStatus,
} from '../jobs.ts';
import { keyPrefix, type RedisConnection } from './connection.ts';

/** The reply of `get-job.lua`. Both hashes are flat lists of alternating names and values. */
type StoredJob = [fields: string[], skipCounts: string[], rowCount: number];

function toPairs(flatHash: string[]): [string, string][] {
  const pairs: [string, string][] = [];
  for (let index = 0; index < flatHash.length; index += 2) pairs.push([flatHash[index]!, flatHash[index + 1]!]);
  return pairs;
}

function toJob([flatFields, flatSkipCounts, rowCount]: StoredJob): Job {
  const fields = new Map(toPairs(flatFields));
  const getString = (name: string): string => fields.get(name) ?? '';
  const getNumber = (name: string): number => Number(getString(name));
  const skipped: Job['skipped'] = {};
  for (const [reason, count] of toPairs(flatSkipCounts)) {
    if (count !== '0') skipped[reason] = Number(count);
  }
  const counters: Job['counters'] = {};
  for (const [field, count] of fields) {
    if (field.startsWith('counter:')) counters[field.slice('counter:'.length)] = Number(count);
  }
  return {
    id: getString('id'),
    account: getString('account'),
    keyId: getString('keyId'),
    spec: getString('spec'),
    secrets: getString('secrets'),
    maxPages: getNumber('maxPages'),
    maxWaiting: getNumber('maxWaiting'),
    concurrency: getNumber('concurrency'),
    retentionMs: getNumber('keepMs'),
    status: getString('status') as JobStatus,
    reason: getString('reason') || undefined,
    waiting: getNumber('waiting'),
    running: getNumber('running'),
    completed: getNumber('completed'),
    failed: getNumber('failed'),
    credits: getNumber('credits'),
    rowCount,
    skipped,
    counters,
    createdAt: getNumber('createdAt'),
    endedAt: getNumber('endedAt') || undefined,
  };
}

/** Parses a result row, which is stored as `KIND CREDITS DATA`. */
function parseResultRow(storedRow: string): JobRow {
  const [kind = '', credits = ''] = storedRow.split(' ', 2);
  const data = storedRow.slice(kind.length + credits.length + 2);
  return { kind: kind as JobRow['kind'], credits: Number(credits), data };
}

/** Converts `entry` to an element of the `entries` argument of `add-entries.lua`. */
function toEntryArgument(entry: FrontierEntry): object {
  if ('skip' in entry) return { key: entry.key, skipReason: entry.skip };
  return {
    key: entry.key,
    host: entry.host,
    rank: entry.rank,
    reservedCredits: entry.reservedCredits,
    data: entry.data,
    bytes: estimateEntryBytes(entry),
    counter: entry.counter,
  };
}

export function createRedisJobStore(connection: RedisConnection, budgetBytes: number): JobStore {
  async function readJob(jobId: string): Promise<Job | undefined> {
    const reply = await connection.runScript<StoredJob | null>('get-job', { jobId });
    return reply ? toJob(reply) : undefined;
  }

  return {
    async createJob(job) {
      const reply = await connection.runScript('create-job', {
        jobId: job.id,
        account: job.account,
        keyId: job.keyId,
        spec: job.spec,
        secrets: job.secrets,
        maxPages: job.maxPages,
        maxWaiting: job.maxWaiting,
        concurrency: job.concurrency,
        retentionMs: job.retentionMs,
      });
      return reply === 1;
    },

    addEntries: (jobId, entries, reopen) =>
      connection.runScript('add-entries', {
        jobId,
        entries: entries.map(toEntryArgument),
        skippedEntryBytes,
        budgetBytes,
        reopenSecrets: reopen?.secrets,
      }),

    async startJob(jobId) {
      await connection.runScript('start-job', { jobId });
    },

    claimDedupeKeys: async (jobId, ownerKey, keys) =>
      (await connection.runScript('claim-dedupe-keys', { jobId, ownerKey, keys })) === 1,

    stopJob: async (jobId, status, reason) => (await connection.runScript('stop-job', { jobId, status, reason })) === 1,

    getJob: readJob,

    async listActiveJobs(account) {
      const jobIds = await connection.execute((redis) => redis.zrange(`${keyPrefix}active:${account}`, '0', '-1'));
      return (await Promise.all(jobIds.map(readJob))).filter((job) => job !== undefined);
    },

    async listJobs(account, { status, cursor, limit }) {
      const jobs: Job[] = [];
      do {
        const args = { account, status, cursor, limit: limit + 1 - jobs.length };
        const [jobIds, lastCursor] = await connection.runScript<[string[], string?]>('list-jobs', args);
        for (const job of await Promise.all(jobIds.map(readJob))) {
          if (job && job.status === (status ?? job.status)) jobs.push(job);
        }
        cursor = lastCursor;
      } while (cursor && jobs.length <= limit);
      return buildJobList(jobs, limit);
    },

    countActiveJobs: (account) => connection.execute((redis) => redis.zcard(`${keyPrefix}active:${account}`)),

    async listResultRows(jobId, startIndex, maxCount) {
      const lastIndex = startIndex + maxCount - 1;
      const storedRows = await connection.execute((redis) =>
        redis.lrange(`${keyPrefix}rows:${jobId}`, startIndex, lastIndex),
      );
      return storedRows.map(parseResultRow);
    },

    async listUnreadPages(jobId) {
      const pages: string[] = [];
      for (;;) {
        const batch = await connection.runScript<string[]>('list-unread-pages', { jobId, startIndex: pages.length });
        if (batch.length === 0) return pages;
        pages.push(...batch);
      }
    },

    listExpiredJobIds: () => connection.runScript('list-expired-jobs'),

    async deleteJob(jobId) {
      await connection.runScript('delete-job', { jobId });
    },
  };
}
