import type { Quotas } from './quotas.ts';

export interface NewAccount {
  name: string;
  /** If false, the balance is not checked and may become negative. */
  metered: boolean;
  /** The maximum number of concurrent tasks. */
  concurrency: number;
}

/** Invariant: `granted = available + held + spent`, all in credits. */
export interface Account extends NewAccount {
  granted: number;
  available: number;
  /** Credits reserved by tasks in progress. */
  held: number;
  spent: number;
  /** The number of concurrency slots in use. */
  running: number;
  quotas: Quotas;
  /** The time of the last charge for a page or a map. */
  chargedAt?: number;
  createdAt: number;
}

export interface NewApiKey {
  id: string;
  account: string;
  hash: string;
  label: string;
}

export interface ApiKey extends Omit<NewApiKey, 'hash'> {
  createdAt: number;
  revoked: boolean;
}

/** The account and API key that a read is charged to. */
export interface Caller {
  account: string;
  keyId: string;
}

export interface UsageRecord {
  /** Days since 1970-01-01, in UTC. */
  day: number;
  keyId: string;
  credits: number;
  pages: number;
}

export interface AccountStore {
  /** Creates an account. Returns false, and changes nothing, if `account.name` exists. */
  createAccount(account: NewAccount): Promise<boolean>;
  getAccount(name: string): Promise<Account | undefined>;
  /** Returns all accounts, sorted by name. */
  listAccounts(): Promise<Account[]>;
  setConcurrency(name: string, concurrency: number): Promise<void>;
  /** Adds `credits` once per `grantId`. The same id with a different amount returns `conflict` and adds nothing. */
  grantCredits(name: string, grantId: string, credits: number): Promise<'granted' | 'repeated' | 'conflict'>;
  addKey(key: NewApiKey): Promise<void>;
  /** Returns the account's API keys, oldest first. */
  listKeys(name: string): Promise<ApiKey[]>;
  /** Revokes an API key. Returns false if the account has no key with `keyId`. */
  revokeKey(name: string, keyId: string): Promise<boolean>;
  /** Returns the owner of the API key with `keyHash`, or undefined if the key is unknown or revoked. */
  authenticateKey(keyHash: string): Promise<Caller | undefined>;
  /** Stores an encrypted value, such as a provider's API key, under `purpose`. Deletes it if `ciphertext` is absent. */
  setEncryptedValue(name: string, purpose: string, ciphertext?: string): Promise<void>;
  getEncryptedValue(name: string, purpose: string): Promise<string | undefined>;
  /** Returns the account's charges per day and API key, oldest first. */
  listUsage(name: string): Promise<UsageRecord[]>;
}
