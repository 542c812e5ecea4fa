import { Argument, Command } from 'commander';
import { version } from '../core/version.ts';
import { addAccountCommands } from './commands/account-options.ts';
import { addSearchCommand } from './commands/search-options.ts';
import { type Flags, addPageFlags, addSiteFlags } from './flags.ts';

/** Each command imports its implementation when it runs, so that it loads only its own dependencies. */
export const program = new Command('leafmill')
  .description('Turns any URL, list of URLs or whole site into clean Markdown.')
  .version(version);

const startRole = async (role: 'serve' | 'gateway' | 'static' | 'browser'): Promise<void> =>
  (await import('./commands/role.ts')).runRole(role);
const importJobCommands = (): Promise<typeof import('./commands/jobs.ts')> => import('./commands/jobs.ts');

function addJobFlags(command: Command): Command {
  return addPageFlags(command)
    .option('-o, --out <dir>', 'sync a Markdown file per page here, instead of JSON lines to standard output')
    .option('--delete', 'with --out: delete the files of removed pages')
    .option('--llms-txt', 'with --out: also write llms.txt and llms-full.txt')
    .option('--concurrency <n>', 'pages at a time (default: 16)');
}

program.commandsGroup('Reading, with no server or key:');
addPageFlags(program.command('read').description('print a page or a file as Markdown'))
  .argument('<url-or-file>')
  .option('--offset <n>', 'start at this character')
  .option('--json', "print the Reader API's whole response")
  .action(async (source: string, flags: Flags) => (await import('./commands/read.ts')).runReadCommand(source, flags));
addJobFlags(addSiteFlags(program.command('crawl').description("read a site's pages")))
  .argument('<url>')
  .option('--max-pages <n>', 'stop after this many pages (default: 10000)')
  .option('--delay <seconds>', 'read one page at a time, and wait this long after each (at most 60)')
  .action(async (url: string, flags: Flags) => (await importJobCommands()).runCrawlCommand(url, flags));
addJobFlags(program.command('batch').description('read a list of URLs: plain lines, CSV or an llms.txt'))
  .argument('<file>', 'the list, or - for standard input')
  .action(async (file: string, flags: Flags) => (await importJobCommands()).runBatchCommand(file, flags));
addSiteFlags(program.command('map').description("print a site's URLs"))
  .argument('<url>')
  .option('--max-urls <n>', 'stop after this many URLs (default: 10000)')
  .option('--json', 'print them as JSON, with their titles')
  .action(async (url: string, flags: Flags) => (await importJobCommands()).runMapCommand(url, flags));
addSearchCommand(program.command('search').description('search the web, with LEAFMILL_SEARXNG_URL'));

program
  .command('mcp')
  .description('serve the agent tools to an MCP client on standard input and output')
  .option('--structured', 'also return each result as structured content')
  .action(async (flags: { structured?: boolean }) => (await import('./commands/mcp.ts')).serveMcp(flags));

program.commandsGroup('The service:');
program
  .command('doctor')
  .description('check the settings, the store and Chromium')
  .action(async () => (await import('./commands/doctor.ts')).runDoctorCommand());
program
  .command('serve')
  .description('run every role in one process')
  .action(() => startRole('serve'));
program
  .command('gateway')
  .description('run the APIs of a cluster')
  .action(() => startRole('gateway'));
program
  .command('worker')
  .description('run a worker of a cluster')
  .addArgument(new Argument('<kind>').choices(['static', 'browser']))
  .action((kind: 'static' | 'browser') => startRole(kind));
addAccountCommands(program.command('accounts').description('manage accounts, keys and credits'));
