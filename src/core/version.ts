import { createRequire } from 'node:module';

export const { version } = createRequire(import.meta.url)('leafmill/package.json') as { version: string };
