import type { Command } from 'commander';
import type { AccountAction, AccountFlags } from './accounts.ts';

export function addAccountCommands(parent: Command): void {
  const addCommand = (usage: string, description: string): Command => {
    const command = parent.command(usage).description(description).option('--json', 'print JSON');
    return command.action(async () => {
      const { runAccountAction } = await import('./accounts.ts');
      await runAccountAction(command.name() as AccountAction, command.args, command.opts<AccountFlags>());
    });
  };
  addCommand('create <name>', 'make an account and its first key')
    .option('--credits <n>', 'its balance')
    .option('--unmetered', 'no balance to run out of')
    .option('--concurrency <n>', 'pages at a time (default: 10)');
  addCommand('list', 'list the accounts');
  addCommand('show <name>', 'show an account and its keys');
  addCommand('grant <name> <credits>', 'add credits').option('--id <id>', 'a grant with the same id counts once');
  addCommand('set <name>', "change an account's limit").requiredOption('--concurrency <n>', 'pages at a time');
  addCommand('add-key <name>', 'make another key').option('--label <text>', 'what the key is for');
  addCommand('revoke-key <name> <key-id>', 'revoke a key, given by its id or whole');
}
