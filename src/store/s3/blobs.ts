import { createHash } from 'node:crypto';
import { DeleteObjectsCommand, NoSuchKey, paginateListObjectsV2, S3, type S3ClientConfig } from '@aws-sdk/client-s3';
import pLimit from 'p-limit';
import type { Logger } from '../../core/log.ts';
import type { BlobStore } from '../blobs.ts';
import { convertS3Error, getBucketRegion } from './errors.ts';

export interface BucketSettings extends Pick<S3ClientConfig, 'credentials'> {
  bucket: string;
  region: string;
  /** The URL of an S3-compatible service other than AWS. */
  endpoint?: string;
}

const rootPrefix = 'leafmill/';
const maxConcurrentReads = 32;

/** Stores blobs in an S3-compatible bucket. Without `credentials`, uses the AWS SDK's default provider chain. */
export function createS3BlobStore({ bucket, ...config }: BucketSettings, log: Logger): BlobStore {
  let { region } = config;
  const s3 = new S3({
    ...config,
    region: async () => region,
    forcePathStyle: Boolean(config.endpoint),
    // Some compatible services reject the checksums that the SDK adds by default.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: 2000, socketTimeout: 10_000 },
  });
  let lastErrorMessage: string | undefined;

  /** Runs `operation`, and runs it again if the response names another region as that of the bucket. */
  async function followRegion<T>(operation: () => Promise<T>): Promise<T> {
    const requestRegion = region;
    try {
      return await operation();
    } catch (error) {
      const bucketRegion = getBucketRegion(error);
      if (!bucketRegion || bucketRegion === requestRegion) throw error;
      if (bucketRegion !== region)
        log.warn({ region, bucketRegion }, 'AWS_REGION is not the region of the result bucket');
      region = bucketRegion;
      return operation();
    }
  }

  /** Runs `operation` and converts its errors to store errors. Logs consecutive identical errors once. */
  async function executeRequest<T>(operation: () => Promise<T>): Promise<T> {
    try {
      const result = await followRegion(operation);
      lastErrorMessage = undefined;
      return result;
    } catch (cause) {
      const error = convertS3Error(cause);
      const { message } = error;
      if (message !== lastErrorMessage) log.error({ err: cause }, message);
      lastErrorMessage = message;
      throw error;
    }
  }

  async function readObject(key: string): Promise<Uint8Array | undefined> {
    try {
      const response = await s3.getObject({ Bucket: bucket, Key: key });
      return await response.Body?.transformToByteArray();
    } catch (error) {
      if (error instanceof NoSuchKey) return undefined;
      throw error;
    }
  }

  return {
    async putBlob(prefix, name, bytes) {
      await executeRequest(() => s3.putObject({ Bucket: bucket, Key: `${rootPrefix}${prefix}/${name}`, Body: bytes }));
      return true;
    },

    getBlobs: (prefix, names) =>
      executeRequest(() =>
        pLimit(maxConcurrentReads).map(names, (name) => readObject(`${rootPrefix}${prefix}/${name}`)),
      ),

    async hasFreeSpace() {
      await executeRequest(() => s3.headBucket({ Bucket: bucket }));
      return true;
    },

    listPrefixes: (startsWith) =>
      executeRequest(async () => {
        const query = { Bucket: bucket, Prefix: rootPrefix + startsWith, Delimiter: '/' };
        const pages = await Array.fromAsync(paginateListObjectsV2({ client: s3 }, query));
        return pages
          .flatMap((page) => page.CommonPrefixes ?? [])
          .map(({ Prefix = '' }) => Prefix.slice(rootPrefix.length, -1));
      }),

    deletePrefix: (prefix) =>
      executeRequest(async () => {
        const query = { Bucket: bucket, Prefix: `${rootPrefix}${prefix}/` };
        for await (const { Contents } of paginateListObjectsV2({ client: s3 }, query)) {
          if (!Contents?.length) continue;
          const { Errors } = await s3.send(createDeleteCommand(bucket, Contents));
          if (Errors?.[0]) throw Object.assign(new Error(Errors[0].Message), { code: Errors[0].Code });
        }
      }),
  };
}

/** `DeleteObjects` requires a checksum. The SDK sends CRC32, but MD5 is the only one that every service accepts. */
function createDeleteCommand(bucket: string, objects: { Key?: string }[]): DeleteObjectsCommand {
  const command = new DeleteObjectsCommand({
    Bucket: bucket,
    Delete: { Objects: objects.map(({ Key }) => ({ Key })) },
  });
  command.middlewareStack.add(
    (next) => (args) => {
      const { headers, body } = args.request as { headers: Record<string, string>; body: string };
      for (const name of Object.keys(headers)) if (/^x-amz-(?:sdk-)?checksum-/.test(name)) delete headers[name];
      headers['content-md5'] = createHash('md5').update(body).digest('base64');
      return next(args);
    },
    { step: 'build', priority: 'low' },
  );
  return command;
}
