import type { Command } from 'commander';
import { appendValue, type Flags } from '../flags.ts';

export function addSearchCommand(command: Command): void {
  command
    .argument('<query>')
    .option('--limit <n>', 'the maximum number of results (default: 10)')
    .option('--category <name>', 'web, news or images (default: web)')
    .option('--language <code>', 'such as en or de-CH')
    .option('--time-range <period>', 'day, week, month or year')
    .option('--include-domains <host>', 'only results on this host; may be repeated', appendValue)
    .option('--exclude-domains <host>', 'no results on this host; may be repeated', appendValue)
    .option('--read <json>', 'also read each result, with these parameters of a read, such as {}; implies --json')
    .option('--timeout <seconds>', 'for the search and its reads, at most 300 (default: 60)')
    .option('--json', "print the Reader API's whole response")
    .action(async (query: string, flags: Flags) => (await import('./search.ts')).runSearchCommand(query, flags));
}
