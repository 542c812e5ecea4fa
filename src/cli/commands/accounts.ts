import { randomUUID } from 'node:crypto';
import type * as z from 'zod';
import {
  AccountService,
  accountRequestSchema,
  type AccountResult,
  grantRequestSchema,
  keyRequestSchema,
  limitsRequestSchema,
} from '../../accounts/account-service.ts';
import { validateStringParams } from '../../core/validation.ts';
import { unwrapResult } from '../../core/failure.ts';
import { readSettings } from '../../core/settings.ts';
import { openStore } from '../../server/open-store.ts';
import { printToStdout, terminalLogger } from '../output.ts';

export interface AccountFlags {
  json?: boolean;
  unmetered?: boolean;
  credits?: string;
  concurrency?: string;
  label?: string;
  id?: string;
}

type Report = Record<string, unknown>;
type Action = (
  accountService: AccountService,
  args: string[],
  flags: AccountFlags,
) => Promise<AccountResult<Report | Report[]>>;

function parseArguments<Schema extends z.ZodType>(schema: Schema, values: object): z.output<Schema> {
  return unwrapResult(validateStringParams(schema, values)).value;
}

const actions = {
  create(accountService, [name], { credits, unmetered, concurrency }) {
    if ((credits === undefined) !== Boolean(unmetered)) throw new Error('Pass either --credits N or --unmetered.');
    return accountService.createAccount(
      parseArguments(accountRequestSchema, { name, credits, unmetered, concurrency }),
    );
  },
  list: async (accountService) => ({ ok: true, view: await accountService.listAccounts() }),
  show: (accountService, [name = '']) => accountService.getAccount(name),
  grant: (accountService, [name = '', credits], { id = randomUUID() }) =>
    accountService.grantCredits(name, parseArguments(grantRequestSchema, { id, credits })),
  set: (accountService, [name = ''], { concurrency }) =>
    accountService.setLimits(name, parseArguments(limitsRequestSchema, { concurrency })),
  'add-key': (accountService, [name = ''], { label }) =>
    accountService.addKey(name, parseArguments(keyRequestSchema, { label })),
  'revoke-key': (accountService, [name = '', key = '']) => accountService.revokeKey(name, key),
} satisfies Record<string, Action>;

export type AccountAction = keyof typeof actions;

function printReport(report: Report | Report[]): void {
  if (Array.isArray(report)) return console.table(report.map(({ quotas: _quotas, ...fields }) => fields));
  const { keys, quotas, ...fields } = report;
  for (const [name, value] of Object.entries(fields))
    printToStdout(`${name.padEnd(12)}${(value as string | null) ?? 'unlimited'}`);
  if (quotas) console.table(quotas);
  if (keys) console.table(keys);
}

export async function runAccountAction(name: AccountAction, args: string[], flags: AccountFlags): Promise<void> {
  const store = await openStore(readSettings(process.env), terminalLogger, 3000);
  try {
    const { view } = unwrapResult<{ view: Report | Report[] }>(
      await (actions[name] as Action)(new AccountService(store.accounts), args, flags),
    );
    if (flags.json) printToStdout(JSON.stringify(view));
    else printReport(view);
  } finally {
    await store.close();
  }
}
