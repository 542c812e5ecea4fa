import type { Account, AccountStore, Caller, ApiKey, UsageRecord } from '../accounts.ts';
import { topics } from '../pub-sub.ts';
import type { QuotaBudgets } from '../quotas.ts';
import type { Database } from './database.ts';
import { getQuota } from './quotas.ts';

type AccountLedger = Omit<Account, 'quotas'>;

type StoredAccount = Omit<AccountLedger, 'metered' | 'available' | 'chargedAt'> & {
  metered: number;
  chargedAt: number | null;
};

const selectAccountsSql = `
  SELECT name, metered, concurrency, granted, spent, createdAt, chargedAt,
    (SELECT coalesce(sum(hold), 0) FROM tasks WHERE account = name) AS held,
    (SELECT count(*) FROM tasks WHERE account = name AND started) AS running
  FROM accounts`;

function toAccount(row: StoredAccount): AccountLedger {
  const available = row.granted - row.spent - row.held;
  return { ...row, metered: row.metered === 1, available, chargedAt: row.chargedAt ?? undefined };
}

export function findAccount(db: Database, name: string): AccountLedger | undefined {
  const row = db.getRow<StoredAccount>(`${selectAccountsSql} WHERE name = ?`, name);
  return row && toAccount(row);
}

export function createSqliteAccountStore(db: Database, budgets: QuotaBudgets): AccountStore {
  function addQuotas(account: AccountLedger): Account {
    const quotas = {
      storage: getQuota(db, budgets, 'storage', account.name),
      queue: getQuota(db, budgets, 'queue', account.name),
      renders: getQuota(db, budgets, 'renders', account.name),
    };
    return { ...account, quotas };
  }

  return {
    createAccount: ({ name, metered, concurrency }) =>
      db.runWrite(() => {
        const insertSql = 'INSERT OR IGNORE INTO accounts (name, metered, concurrency, createdAt) VALUES (?, ?, ?, ?)';
        return db.runStatement(insertSql, name, Number(metered), concurrency, Date.now()) === 1;
      }),

    getAccount: (name) =>
      db.runRead(() => {
        const account = findAccount(db, name);
        return account && addQuotas(account);
      }),

    listAccounts: () =>
      db.runRead(() => db.getRows<StoredAccount>(`${selectAccountsSql} ORDER BY name`).map(toAccount).map(addQuotas)),

    setConcurrency: (name, concurrency) =>
      db.runWrite(() => {
        db.runStatement('UPDATE accounts SET concurrency = ? WHERE name = ?', concurrency, name);
        db.publish(topics.account(name));
        db.publish(topics.pages);
      }),

    grantCredits: (name, grantId, credits) =>
      db.runWrite(() => {
        const previousCredits = db.getValue<number | undefined>(
          'SELECT credits FROM grants WHERE account = ? AND id = ?',
          name,
          grantId,
        );
        if (previousCredits !== undefined) return previousCredits === credits ? 'repeated' : 'conflict';
        db.runStatement('INSERT INTO grants VALUES (?, ?, ?)', name, grantId, credits);
        db.runStatement('UPDATE accounts SET granted = granted + ? WHERE name = ?', credits, name);
        db.publish(topics.pages);
        return 'granted';
      }),

    addKey: ({ hash, id, account, label }) =>
      db.runWrite(() => {
        const insertSql = 'INSERT OR IGNORE INTO keys (hash, id, account, label, createdAt) VALUES (?, ?, ?, ?, ?)';
        db.runStatement(insertSql, hash, id, account, label, Date.now());
      }),

    listKeys: (name) =>
      db.runRead(() =>
        db
          .getRows<ApiKey>(
            'SELECT id, account, label, createdAt, revoked FROM keys WHERE account = ? ORDER BY rowid',
            name,
          )
          .map((key) => ({ ...key, revoked: Boolean(key.revoked) })),
      ),

    revokeKey: (name, keyId) =>
      db.runWrite(() => db.runStatement('UPDATE keys SET revoked = 1 WHERE account = ? AND id = ?', name, keyId) > 0),

    authenticateKey: (keyHash) =>
      db.runRead(() =>
        db.getRow<Caller>('SELECT account, id AS keyId FROM keys WHERE hash = ? AND NOT revoked', keyHash),
      ),

    setEncryptedValue: (name, purpose, ciphertext) =>
      db.runWrite(() => {
        if (ciphertext) db.runStatement('REPLACE INTO sealed VALUES (?, ?, ?)', name, purpose, ciphertext);
        else db.runStatement('DELETE FROM sealed WHERE account = ? AND purpose = ?', name, purpose);
      }),

    getEncryptedValue: (name, purpose) =>
      db.runRead(() => db.getValue('SELECT value FROM sealed WHERE account = ? AND purpose = ?', name, purpose)),

    listUsage: (name) =>
      db.runRead(() =>
        db.getRows<UsageRecord>(
          'SELECT day, keyId, credits, pages FROM usage WHERE account = ? ORDER BY day, keyId',
          name,
        ),
      ),
  };
}
