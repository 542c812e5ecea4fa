/**
 * `migrations[n]` converts a database from format `n` to format `n + 1`. Never edit a released migration.
 * docs/storage.md describes the tables, and maps their column names to the names in the code.
 */
export const migrations = [
  `
  CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  INSERT INTO counters VALUES ('turn', 0), ('blobBytes', 0), ('cacheBytes', 0);

  CREATE TABLE accounts (
    name TEXT PRIMARY KEY, metered INTEGER NOT NULL, concurrency INTEGER NOT NULL, createdAt INTEGER NOT NULL,
    granted INTEGER NOT NULL DEFAULT 0, spent INTEGER NOT NULL DEFAULT 0,
    turn INTEGER NOT NULL DEFAULT 0, fullAt INTEGER NOT NULL DEFAULT 0, chargedAt INTEGER
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE keys (
    hash TEXT PRIMARY KEY, id TEXT NOT NULL, account TEXT NOT NULL REFERENCES accounts, label TEXT NOT NULL,
    createdAt INTEGER NOT NULL, revoked INTEGER NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX keysByAccount ON keys (account);
  CREATE TABLE grants (
    account TEXT REFERENCES accounts, id TEXT, credits INTEGER NOT NULL, PRIMARY KEY (account, id)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE sealed (
    account TEXT REFERENCES accounts, purpose TEXT, value TEXT NOT NULL, PRIMARY KEY (account, purpose)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE usage (
    account TEXT, day INTEGER, keyId TEXT, credits INTEGER NOT NULL, pages INTEGER NOT NULL,
    PRIMARY KEY (account, day, keyId)
  ) STRICT, WITHOUT ROWID;

  -- Holds and slots are counted from this table, so none can outlive its task.
  -- hostState: 'waits' for a slot, has one 'reserved' by a claim, or 'visits'.
  CREATE TABLE tasks (
    token TEXT PRIMARY KEY, account TEXT NOT NULL, keyId TEXT NOT NULL, hold INTEGER NOT NULL,
    started INTEGER NOT NULL, expiresAt INTEGER NOT NULL,
    host TEXT, hostState TEXT, hop INTEGER, hostDelayMs INTEGER, job TEXT, page TEXT
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE receipts (token TEXT PRIMARY KEY, answer TEXT NOT NULL, expiresAt INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE hosts (name TEXT PRIMARY KEY, delayMs INTEGER NOT NULL, nextAt INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE renders (
    task TEXT UNIQUE NOT NULL REFERENCES tasks ON DELETE CASCADE, round INTEGER NOT NULL, forJob INTEGER NOT NULL,
    queuedAt INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'waiting', token TEXT, expiresAt INTEGER,
    losses INTEGER NOT NULL DEFAULT 0, message BLOB NOT NULL
  ) STRICT;

  CREATE TABLE jobs (
    id TEXT PRIMARY KEY, account TEXT NOT NULL, keyId TEXT NOT NULL, status TEXT NOT NULL DEFAULT 'open', reason TEXT,
    maxPages INTEGER NOT NULL, maxWaiting INTEGER NOT NULL, concurrency INTEGER NOT NULL, keepMs INTEGER NOT NULL,
    waiting INTEGER NOT NULL DEFAULT 0, running INTEGER NOT NULL DEFAULT 0, completed INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0, credits INTEGER NOT NULL DEFAULT 0, rowCount INTEGER NOT NULL DEFAULT 0,
    turn INTEGER NOT NULL DEFAULT 0, createdAt INTEGER NOT NULL, endedAt INTEGER, expiresAt INTEGER,
    spec TEXT NOT NULL, secrets TEXT NOT NULL
  ) STRICT;
  CREATE INDEX runningJobs ON jobs (account) WHERE status = 'running';
  CREATE INDEX jobsByExpiry ON jobs (expiresAt) WHERE expiresAt IS NOT NULL;
  -- state: 'waiting', 'delayed' (until dueAt), 'taken' or 'skipped' (for the reason in data).
  CREATE TABLE pages (
    job TEXT NOT NULL, key TEXT NOT NULL, state TEXT NOT NULL, owner TEXT, host TEXT, rank INTEGER, hold INTEGER,
    dueAt INTEGER, losses INTEGER NOT NULL DEFAULT 0, data TEXT, UNIQUE (job, key)
  ) STRICT;
  CREATE INDEX waitingPages ON pages (job, host, rank) WHERE state = 'waiting';
  CREATE INDEX delayedPages ON pages (dueAt) WHERE state = 'delayed';
  -- A lane is a job's waiting pages on one host.
  CREATE TABLE lanes (
    job TEXT, host TEXT, running INTEGER NOT NULL, turn INTEGER NOT NULL, PRIMARY KEY (job, host)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX lanesInTurn ON lanes (job, running, turn);
  CREATE TABLE skips (job TEXT, reason TEXT, count INTEGER NOT NULL, PRIMARY KEY (job, reason)) STRICT, WITHOUT ROWID;
  CREATE TABLE rows (
    job TEXT, position INTEGER, kind TEXT NOT NULL, credits INTEGER NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (job, position)
  ) STRICT, WITHOUT ROWID;

  -- One with a token is leased until dueAt. wanted: it was put again since it was claimed.
  CREATE TABLE webhooks (
    id TEXT PRIMARY KEY, account TEXT NOT NULL, dueAt INTEGER NOT NULL, token TEXT, wanted INTEGER NOT NULL DEFAULT 0,
    data TEXT NOT NULL
  ) STRICT;
  CREATE INDEX webhooksInTurn ON webhooks (dueAt, account);
  CREATE INDEX leasedWebhooks ON webhooks (token) WHERE token IS NOT NULL;

  CREATE TABLE blobs (folder TEXT NOT NULL, name TEXT NOT NULL, bytes BLOB NOT NULL, UNIQUE (folder, name)) STRICT;
  CREATE TABLE cache (key TEXT UNIQUE NOT NULL, storedAt INTEGER NOT NULL, bytes BLOB NOT NULL) STRICT;
  CREATE INDEX cacheByAge ON cache (storedAt);
  CREATE TRIGGER blobAdded AFTER INSERT ON blobs
    BEGIN UPDATE counters SET value = value + length(new.bytes) WHERE name = 'blobBytes'; END;
  CREATE TRIGGER blobDeleted AFTER DELETE ON blobs
    BEGIN UPDATE counters SET value = value - length(old.bytes) WHERE name = 'blobBytes'; END;
  CREATE TRIGGER cacheAdded AFTER INSERT ON cache
    BEGIN UPDATE counters SET value = value + length(new.bytes) WHERE name = 'cacheBytes'; END;
  CREATE TRIGGER cacheDeleted AFTER DELETE ON cache
    BEGIN UPDATE counters SET value = value - length(old.bytes) WHERE name = 'cacheBytes'; END;
  `,
  `
  CREATE TABLE expiringCounters (
    key TEXT PRIMARY KEY, value INTEGER NOT NULL, expiresAt INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX countersByExpiry ON expiringCounters (expiresAt);
  CREATE TABLE counterTokens (
    counter TEXT REFERENCES expiringCounters ON DELETE CASCADE, token TEXT, PRIMARY KEY (counter, token)
  ) STRICT, WITHOUT ROWID;

  ALTER TABLE jobs ADD COLUMN counters TEXT NOT NULL DEFAULT '{}';
  CREATE INDEX jobsByAccount ON jobs (account, createdAt, id);

  ALTER TABLE accounts ADD COLUMN renderTurn INTEGER NOT NULL DEFAULT 0;
  CREATE TABLE renderWorkers (
    id TEXT PRIMARY KEY, freeTabCount INTEGER NOT NULL, expiresAt INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE hostPauses (
    host TEXT, account TEXT, endsAt INTEGER NOT NULL, PRIMARY KEY (host, account)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE baselines (
    id INTEGER PRIMARY KEY, account TEXT NOT NULL, name TEXT NOT NULL, pageCount INTEGER NOT NULL,
    byteCount INTEGER NOT NULL, updatedAt INTEGER NOT NULL, UNIQUE (account, name)
  ) STRICT;
  CREATE TABLE baselineRecords (
    baseline INTEGER NOT NULL, key TEXT NOT NULL, bytes BLOB NOT NULL, UNIQUE (baseline, key)
  ) STRICT;

  -- The account '*' is the total. The account '' owns the files of format 1's single reads.
  CREATE TABLE quotaUsage (
    quota TEXT, account TEXT, byteCount INTEGER NOT NULL, PRIMARY KEY (quota, account)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE blobOwners (
    prefix TEXT, account TEXT, byteCount INTEGER NOT NULL, PRIMARY KEY (prefix, account)
  ) STRICT, WITHOUT ROWID;
  ALTER TABLE jobs ADD COLUMN queueBytes INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN nextAt INTEGER NOT NULL DEFAULT 0;
  UPDATE jobs SET queueBytes = waiting * 380 WHERE waiting > 0;
  INSERT INTO blobOwners
    SELECT folder, coalesce((SELECT account FROM jobs WHERE id = substr(folder, 5)), ''), sum(length(bytes))
    FROM blobs GROUP BY folder;
  INSERT INTO quotaUsage SELECT 'storage', account, sum(byteCount) FROM blobOwners GROUP BY account;
  INSERT INTO quotaUsage SELECT 'queue', account, sum(queueBytes) FROM jobs GROUP BY account;
  INSERT INTO quotaUsage SELECT quota, '*', sum(byteCount) FROM quotaUsage GROUP BY quota;
  DROP TRIGGER blobAdded;
  DROP TRIGGER blobDeleted;
  DELETE FROM counters WHERE name = 'blobBytes';

  -- Format 1 stored each unit of the provider quota as an empty job with the id HASH.DAY.INDEX. Those jobs expire.
  INSERT INTO expiringCounters
    SELECT 'provider-quota:' || (createdAt / 86400000) || ':' || account, count(*), max(expiresAt) FROM jobs
    WHERE status = 'open' AND id GLOB '*.[0-9]*.[0-9]*' GROUP BY createdAt / 86400000, account;
  `,
];
