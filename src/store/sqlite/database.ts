import { EventEmitter } from 'node:events';
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import type { PubSub } from '../pub-sub.ts';
import { assertSupportedFormat, formatVersion, StoreFullError, StoreUnavailableError } from '../store.ts';
import { migrations } from './migrations.ts';

/** The store errors for SQLITE_BUSY (5), SQLITE_IOERR (10) and SQLITE_FULL (13). */
const errorClassByResultCode: Record<number, typeof StoreUnavailableError> = {
  5: StoreUnavailableError,
  10: StoreUnavailableError,
  13: StoreFullError,
};

/** A SQLite connection with a prepared statement cache, and in-process pub/sub for its transactions. */
export class Database implements PubSub {
  readonly #connection: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  readonly #emitter = new EventEmitter().setMaxListeners(0);
  readonly #pendingTopics = new Set<string>();

  /** Opens the database at `path` and applies all pending migrations in one transaction. */
  constructor(path: string) {
    this.#connection = new DatabaseSync(path, { timeout: 5000 });
    // secure_delete overwrites the secrets that are deleted when a job ends, so that free pages do not retain them.
    this.#connection.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST');
    this.#runTransaction(() => {
      const storedFormat = this.getValue<number>('PRAGMA user_version');
      assertSupportedFormat(storedFormat);
      for (const migration of migrations.slice(storedFormat)) this.#connection.exec(migration);
      this.#connection.exec(`PRAGMA user_version = ${formatVersion}`);
    });
  }

  /** Runs `operation` in one transaction, with the error conversion of `runRead`. */
  async runWrite<T>(operation: () => T): Promise<T> {
    return this.runRead(() => this.#runTransaction(operation));
  }

  /** Runs `operation`, and converts lock timeouts, I/O errors and a full disk to store errors. */
  async runRead<T>(operation: () => T): Promise<T> {
    try {
      return operation();
    } catch (error) {
      const { errcode = 0, message } = error as { errcode?: number; message: string };
      const ErrorClass = errorClassByResultCode[errcode & 0xff];
      if (!ErrorClass) throw error;
      throw new ErrorClass(`The embedded store failed with SQLite error ${errcode}: ${message}.`, { cause: error });
    }
  }

  /** Executes `sql` and returns the number of changed rows. */
  runStatement(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.#prepareStatement(sql).run(...values).changes);
  }

  getRow<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.#prepareStatement(sql).get(...values) as Row | undefined;
  }

  getRows<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#prepareStatement(sql).all(...values) as Row[];
  }

  hasRow(sql: string, ...values: SQLInputValue[]): boolean {
    return this.getRow(sql, ...values) !== undefined;
  }

  /** Returns the first column of the first row, or undefined if there is no row. */
  getValue<Value>(sql: string, ...values: SQLInputValue[]): Value {
    return Object.values(this.getRow<object>(sql, ...values) ?? {})[0] as Value;
  }

  /** Notifies the subscribers of `topic` after the current transaction commits. */
  publish(topic: string): void {
    this.#pendingTopics.add(topic);
  }

  subscribe(topic: string, listener: () => void): Disposable {
    this.#emitter.on(topic, listener);
    return { [Symbol.dispose]: () => void this.#emitter.off(topic, listener) };
  }

  close(): void {
    this.#connection.close();
  }

  #runTransaction<T>(operation: () => T): T {
    this.runStatement('BEGIN IMMEDIATE');
    try {
      const result = operation();
      this.runStatement('COMMIT');
      for (const topic of this.#pendingTopics) queueMicrotask(() => this.#emitter.emit(topic));
      return result;
    } finally {
      this.#pendingTopics.clear();
      if (this.#connection.isTransaction) this.runStatement('ROLLBACK');
    }
  }

  #prepareStatement(sql: string): StatementSync {
    return this.#statements.getOrInsertComputed(sql, () => this.#connection.prepare(sql));
  }
}
