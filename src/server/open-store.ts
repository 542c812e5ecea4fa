import type { Logger } from '../core/log.ts';
import type { Settings } from '../core/settings.ts';
import type { Store } from '../store/store.ts';

const megabyte = 2 ** 20;

/** Opens Redis if `REDIS_URL` is set, and otherwise SQLite. With `LEAFMILL_S3_BUCKET`, blobs are stored in the bucket. */
export async function openStore(settings: Settings, log: Logger, connectTimeoutMs: number): Promise<Store> {
  const { REDIS_URL: url, LEAFMILL_S3_BUCKET: bucket } = settings;
  const blobBytes = (settings.LEAFMILL_STORAGE_MB ?? (url ? 1024 : 20_480)) * megabyte;
  const budgets = {
    blobBytes,
    cacheBytes: settings.LEAFMILL_CACHE_MB * megabyte,
    queueBytes: (settings.LEAFMILL_QUEUE_MB ?? (url ? 1024 : 4096)) * megabyte,
    renderBytes: settings.LEAFMILL_RENDER_QUEUE_MB * megabyte,
  };
  let store: Store;
  if (url) {
    const { openRedisStore } = await import('../store/redis/open.ts');
    store = await openRedisStore({ url, options: settings.LEAFMILL_REDIS_OPTIONS, connectTimeoutMs }, budgets, log);
  } else {
    const { openSqliteStore } = await import('../store/sqlite/open.ts');
    store = openSqliteStore(settings.LEAFMILL_DATA_DIR, budgets);
  }
  if (!bucket) return store;
  const s3Module = await import('../store/s3/blobs.ts');
  return {
    ...store,
    blobs: s3Module.createS3BlobStore(
      { bucket, region: settings.AWS_REGION, endpoint: settings.LEAFMILL_S3_ENDPOINT },
      log,
    ),
  };
}
