import { assertSupportedFormat, formatVersion } from '../store.ts';
import type { RedisConnection } from './connection.ts';

/**
 * For each format, the scripts that convert the previous format to it, in order. Never edit a released migration.
 *
 * A script receives `{ sourceFormat, cursor }`, converts one batch and returns the next cursor. As with `SCAN`, '0' is
 * both the first cursor and the last. There is no lock: processes that start concurrently all run the scripts, and a
 * process that was interrupted starts again from '0'. So each script must be idempotent, and must return '0' without
 * writing if the stored format is no longer `sourceFormat`.
 */
const migrationScriptsByFormat: Record<number, string[]> = {
  2: ['migrate-provider-quota', 'migrate-keys'],
};

/** Migrates the data to `formatVersion`, or records that format in an empty Redis. Throws if the format is newer. */
export async function runMigrations(connection: RedisConnection): Promise<void> {
  let storedFormat = Number(await connection.setIfAbsent('format', String(formatVersion)));
  while (storedFormat < formatVersion) {
    const sourceFormat = storedFormat;
    const scriptNames = migrationScriptsByFormat[sourceFormat + 1];
    if (!scriptNames)
      throw new Error(`There is no Redis migration from format ${sourceFormat} to ${sourceFormat + 1}.`);
    for (const scriptName of scriptNames) {
      let cursor = '0';
      do {
        cursor = await connection.runScript<string>(scriptName, { sourceFormat, cursor });
      } while (cursor !== '0');
    }
    storedFormat = await connection.runScript<number>('advance-format', { sourceFormat });
  }
  assertSupportedFormat(storedFormat);
}
