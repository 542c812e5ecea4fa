// Compares Leafmill's speed with its peers' on sites served on loopback. bench/README.md describes the method.
import { execFileSync } from 'node:child_process';
import { cpus, loadavg, totalmem } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

execFileSync(process.execPath, [join(import.meta.dirname, '../scripts/set-up.ts')], { stdio: 'inherit' });
const { compareCandidates } = await import('./speed/compare.ts');
const { candidateFactories } = await import('./speed/candidates.ts');
const { scenarios } = await import('./speed/scenarios.ts');
const { measureOverhead } = await import('./speed/overhead.ts');
const { measureStartup } = await import('./speed/start-up.ts');
const { measureApiCalls } = await import('./speed/calls.ts');
const { runSoakTest } = await import('./speed/soak.ts');

const timingBenchmarks = {
  overhead: measureOverhead,
  'start-up': measureStartup,
  calls: measureApiCalls,
  soak: runSoakTest,
};
const scenarioNames = [...Object.keys(scenarios), ...Object.keys(timingBenchmarks)];
const usage = `Usage: npm run bench -- [SCENARIO...] [OPTION...]

Scenarios: ${scenarioNames.join(', ')}. Default: rendered and static.

  --all               Run all peers and both stores. Without SCENARIO, run every scenario except soak.
  --contenders A,B    Candidates to run: ${Object.keys(candidateFactories).join(', ')}
  --pages N           Pages per round, or samples for a timing benchmark
  --rounds N          Rounds per candidate
  --concurrency N     Concurrent pages (default 8)
  --wcxb DIRECTORY    Directory of the WCXB data set, for the wcxb scenario
  --verbose           Also print CPU time by process type, and URLs whose expected text is missing`;

function exitWithUsage(message: string): never {
  console.error(`${message}\n\n${usage}`);
  process.exit(2);
}

function parseFlags() {
  const options = {
    pages: { type: 'string' },
    rounds: { type: 'string' },
    concurrency: { type: 'string', default: '8' },
    contenders: { type: 'string' },
    wcxb: { type: 'string' },
    all: { type: 'boolean' },
    verbose: { type: 'boolean' },
    help: { type: 'boolean' },
  } as const;
  try {
    return parseArgs({ allowPositionals: true, options });
  } catch (error) {
    return exitWithUsage((error as Error).message);
  }
}

const { values: flags, positionals } = parseFlags();

function parseCountFlag(name: 'pages' | 'rounds' | 'concurrency'): number | undefined {
  const text = flags[name];
  if (text !== undefined && !/^[1-9]\d*$/.test(text))
    exitWithUsage(`--${name} must be an integer greater than 0, but is "${text}".`);
  return text === undefined ? undefined : Number(text);
}

if (flags.help) {
  console.log(usage);
  process.exit();
}

function selectScenarios(): string[] {
  if (positionals.length > 0) return positionals;
  if (flags.all) return scenarioNames.filter((name) => name !== 'soak' && (name !== 'wcxb' || flags.wcxb));
  return ['rendered', 'static'];
}

const selectedScenarios = selectScenarios();
const benchmarkOptions = {
  all: flags.all ?? false,
  candidates: flags.contenders?.split(','),
  pages: parseCountFlag('pages'),
  rounds: parseCountFlag('rounds'),
  concurrency: parseCountFlag('concurrency')!,
  wcxb: flags.wcxb,
  verbose: flags.verbose ?? false,
};
for (const name of selectedScenarios) if (!scenarioNames.includes(name)) exitWithUsage(`Unknown scenario "${name}".`);
for (const name of benchmarkOptions.candidates ?? [])
  if (!(name in candidateFactories)) exitWithUsage(`Unknown candidate "${name}" in --contenders.`);
if (selectedScenarios.includes('wcxb') && !flags.wcxb) exitWithUsage('The wcxb scenario requires --wcxb DIRECTORY.');

execFileSync(process.execPath, [join(import.meta.dirname, '../scripts/build.ts')], { stdio: 'inherit' });
const machine = `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`${machine}, Node.js ${process.versions.node}, load ${loadavg()[0]?.toFixed(1)} at the start`);
for (const name of selectedScenarios) {
  if (name in scenarios) await compareCandidates(name, scenarios[name]!, benchmarkOptions);
  else await timingBenchmarks[name as keyof typeof timingBenchmarks](benchmarkOptions);
}
