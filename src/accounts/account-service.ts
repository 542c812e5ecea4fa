import * as z from 'zod';
import { createFailure, type Failed, type Result } from '../core/failure.ts';
import type { AccountStore } from '../store/accounts.ts';
import {
  accountFieldSchemas,
  defaultConcurrency,
  createApiKey,
  keyIdLength,
  createAccountWithKey,
} from './api-keys.ts';
import {
  type AccountResponse,
  serializeAccount,
  type KeyResponse,
  serializeKey,
  type NewKeyResponse,
  type UsageResponse,
  serializeUsage,
} from './serializers.ts';

const concurrencySchema = accountFieldSchemas.concurrency.describe('The maximum number of concurrent pages.');

export const accountRequestSchema = z
  .strictObject({
    name: accountFieldSchemas.name.describe('Up to 64 characters. It cannot be changed.'),
    credits: accountFieldSchemas.credits.optional().describe('The opening balance.'),
    unmetered: z.boolean().default(false).describe('Set instead of credits for an account with no credit limit.'),
    concurrency: concurrencySchema.default(defaultConcurrency),
  })
  .refine(
    ({ credits, unmetered }) => (credits === undefined) === unmetered,
    'Set either credits or unmetered, but not both.',
  );

export const limitsRequestSchema = z.strictObject({ concurrency: concurrencySchema });

export const grantRequestSchema = z.strictObject({
  id: z
    .string()
    .regex(/^\P{C}{1,200}$/u, 'must be 1 to 200 printable characters')
    .describe("An idempotency key, unique within the account, such as the payment's id."),
  credits: accountFieldSchemas.credits.describe('The number of credits to add.'),
});

export const keyRequestSchema = z.strictObject({
  label: accountFieldSchemas.label.default('').describe('A description of the key.'),
});

export const revokeKeyRequestSchema = z.strictObject({
  cancel_jobs: z.boolean().default(false).describe('Also cancel the running jobs that the key started.'),
});

export const usageRequestSchema = z.strictObject({
  days: z.int().min(1).max(366).default(30).describe('The number of days, including today.'),
});

/** `conflict` marks a valid request that conflicts with an earlier one (HTTP 409). */
export type AccountResult<View> = Result<{ view: View }> | (Failed & { conflict: true });

type AccountWithKeys = AccountResponse & { keys: KeyResponse[] };

function createConflictFailure(message: string): AccountResult<never> {
  return { ...createFailure('invalid_parameter', message), conflict: true };
}

/** The account operations shared by the CLI, the admin API and the Reader API. */
export class AccountService {
  readonly #accountStore: AccountStore;

  constructor(accountStore: AccountStore) {
    this.#accountStore = accountStore;
  }

  async createAccount(
    params: z.output<typeof accountRequestSchema>,
  ): Promise<AccountResult<AccountResponse & { key: string }>> {
    const { name, credits, concurrency } = params;
    const firstKey = await createAccountWithKey(this.#accountStore, name, credits, concurrency);
    if (!firstKey) {
      return createConflictFailure(`The account ${JSON.stringify(name)} exists. Add a key to it, or use another name.`);
    }
    return this.#withAccount(name, (account) => ({ ...account, key: firstKey.key }));
  }

  async listAccounts(): Promise<AccountResponse[]> {
    return (await this.#accountStore.listAccounts()).map(serializeAccount);
  }

  getAccount(name: string): Promise<AccountResult<AccountWithKeys>> {
    return this.#withAccount(name, async (account) => ({ ...account, keys: await this.listKeys(name) }));
  }

  getUsage(name: string, { days }: z.output<typeof usageRequestSchema>): Promise<AccountResult<UsageResponse>> {
    return this.#withAccount(name, async () => serializeUsage(await this.#accountStore.listUsage(name), days));
  }

  async setLimits(name: string, limits: z.output<typeof limitsRequestSchema>): Promise<AccountResult<AccountResponse>> {
    const result = await this.#withAccount(name, () => this.#accountStore.setConcurrency(name, limits.concurrency));
    if (!result.ok) return result;
    return this.#withAccount(name, (account) => account);
  }

  /** Adds `credits` once per `id`. Reusing `id` with a different amount is a conflict. */
  async grantCredits(
    name: string,
    { id, credits }: z.output<typeof grantRequestSchema>,
  ): Promise<AccountResult<AccountResponse & { repeated: boolean }>> {
    const result = await this.#withAccount(name, () => this.#accountStore.grantCredits(name, id, credits));
    if (!result.ok) return result;
    if (result.view === 'conflict') {
      return createConflictFailure(
        `Grant id ${JSON.stringify(id)} already exists with an amount other than ${credits}. No credits were added.`,
      );
    }
    return this.#withAccount(name, (account) => ({ ...account, repeated: result.view === 'repeated' }));
  }

  async listKeys(name: string): Promise<KeyResponse[]> {
    return (await this.#accountStore.listKeys(name)).map(serializeKey);
  }

  addKey(name: string, { label }: z.output<typeof keyRequestSchema>): Promise<AccountResult<NewKeyResponse>> {
    return this.#withAccount(name, async () => ({
      account: name,
      ...(await createApiKey(this.#accountStore, name, label)),
    }));
  }

  /** Revokes a key, identified by its id or its full value. Idempotent. */
  async revokeKey(name: string, keyOrId: string): Promise<AccountResult<AccountWithKeys>> {
    const id = keyOrId.slice(0, keyIdLength);
    const result = await this.#withAccount(name, () => this.#accountStore.revokeKey(name, id));
    if (!result.ok) return result;
    if (!result.view)
      return createFailure('not_found', `The account ${JSON.stringify(name)} has no key ${JSON.stringify(id)}.`);
    return this.getAccount(name);
  }

  /** Runs `operation` if the account `name` exists, and returns `not_found` otherwise. The store does not check that. */
  async #withAccount<View>(
    name: string,
    operation: (account: AccountResponse) => View | Promise<View>,
  ): Promise<AccountResult<View>> {
    const isValidName = accountFieldSchemas.name.safeParse(name).success;
    const account = isValidName ? await this.#accountStore.getAccount(name) : undefined;
    if (!account) return createFailure('not_found', `There is no account ${JSON.stringify(name.slice(0, 100))}.`);
    return { ok: true, view: await operation(serializeAccount(account)) };
  }
}
