import { createHash, randomBytes } from 'node:crypto';
import * as z from 'zod';
import type { AccountStore, Caller } from '../store/accounts.ts';

export const defaultConcurrency = 10;
export const keyIdLength = 'lm_'.length + 8;

/** The account field schemas shared by the APIs and the CLI. */
export const accountFieldSchemas = {
  name: z
    .string()
    .regex(
      /^[\p{L}\p{N}](?:[\p{L}\p{N}\p{M} '._@+-]{0,62}[\p{L}\p{N}\p{M}.])?$/u,
      "must be 1 to 64 letters, digits, spaces or the characters '._@+-, start with a letter or digit, and end with a letter, digit or period",
    ),
  credits: z.int().min(0).max(1e12),
  concurrency: z.int().min(1).max(10_000),
  label: z.string().regex(/^\P{C}{0,100}$/u, 'must be at most 100 printable characters'),
};

/** Returns the SHA-256 of `key`. A key has 192 random bits, so it needs no slow password hash. */
function hashApiKey(key: string): string {
  return createHash('sha256').update(key).digest('hex');
}

/**
 * Creates an API key and stores only its hash, so it cannot be retrieved later. `id` is the first `keyIdLength`
 * characters of `key`. The key is also a valid WebSocket subprotocol name.
 */
export async function createApiKey(
  accountStore: AccountStore,
  account: string,
  label = '',
): Promise<{ id: string; key: string }> {
  const id = `lm_${randomBytes(4).toString('hex')}`;
  const key = id + randomBytes(24).toString('hex');
  await accountStore.addKey({ id, account, hash: hashApiKey(key), label });
  return { id, key };
}

export function authenticateApiKey(accountStore: AccountStore, key: string): Promise<Caller | undefined> {
  return accountStore.authenticateKey(hashApiKey(key));
}

/**
 * Creates an account and its first API key. Returns undefined if `name` exists. The account is unmetered if `credits`
 * is undefined.
 */
export async function createAccountWithKey(
  accountStore: AccountStore,
  name: string,
  credits: number | undefined,
  concurrency: number,
): Promise<{ id: string; key: string } | undefined> {
  const isCreated = await accountStore.createAccount({ name, metered: credits !== undefined, concurrency });
  if (!isCreated) return undefined;
  if (credits) await accountStore.grantCredits(name, 'opening balance', credits);
  return createApiKey(accountStore, name);
}
