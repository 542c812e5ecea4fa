import { type CandidateName, candidateFactories, staticCandidates } from './candidates.ts';
import { printResult, printHeading, MeasurementAccumulator, formatTargetStatus } from './measure.ts';
import type { Scenario } from './scenarios.ts';
import { SiteServers } from './sites.ts';
import { ResourceMonitor } from './resource-monitor.ts';
import type { BenchmarkOptions } from './workload.ts';

function selectCandidates(
  scenario: Scenario,
  isCrawl: boolean,
  { all, candidates: requestedNames }: BenchmarkOptions,
): CandidateName[] {
  if (!requestedNames) {
    const variants: CandidateName[] = isCrawl || scenario.staticOnly ? ['leafmill'] : ['leafmill', 'leafmill-light'];
    return all ? [...variants, 'leafmill-redis', ...scenario.peers] : [...variants, scenario.peers[0]!];
  }
  return (requestedNames as CandidateName[]).filter((name) => {
    const isSupported = !(isCrawl || scenario.staticOnly) || staticCandidates.includes(name);
    if (!isSupported) console.log(`  ${name} is skipped because it requires a browser.`);
    return isSupported;
  });
}

/**
 * Starts all candidates, runs them alternately on the same pages, and prints their results. Alternating rounds
 * distributes drift in machine speed evenly among the candidates.
 */
export async function compareCandidates(
  scenarioName: string,
  scenario: Scenario,
  benchmarkOptions: BenchmarkOptions,
): Promise<void> {
  const { concurrency, rounds = scenario.rounds } = benchmarkOptions;
  await using sites = new SiteServers(scenario.delayMs);
  await using resources = new AsyncDisposableStack();
  const { warmUp, createWorkload } = await scenario.prepare(
    sites,
    benchmarkOptions.pages ?? scenario.pages,
    benchmarkOptions,
  );
  printHeading(`${scenarioName}: ${scenario.title}, ${concurrency} at a time`);
  const options = { concurrency, staticOnly: scenario.staticOnly ?? false };
  const participants = await Array.fromAsync(
    selectCandidates(scenario, warmUp.crawl !== undefined, benchmarkOptions),
    async (name) => {
      const [candidate, monitor] = await ResourceMonitor.monitorProcesses(() => candidateFactories[name](options));
      return { name, candidate: resources.use(candidate), accumulator: new MeasurementAccumulator(monitor) };
    },
  );
  for (const { candidate } of participants) await candidate.run(warmUp, () => {});
  for (let round = 1; round <= rounds; round++) {
    const workload = await createWorkload();
    for (const { candidate, accumulator } of participants)
      await accumulator.measureRound(candidate, workload, round === rounds);
  }
  const results = participants.map(({ name, accumulator }) => ({ name, ...accumulator.getResult() }));
  for (const result of results) printResult(result.name, result, benchmarkOptions.verbose);

  const { leafmillResults = [], peerResults = [] } = Object.groupBy(results, ({ name }) =>
    name.startsWith('leafmill') ? 'leafmillResults' : 'peerResults',
  );
  const [fastestPeer] = peerResults.toSorted((a, b) => b.pagesPerSecond - a.pagesPerSecond);
  if (!fastestPeer) return;
  const isFullLength = rounds >= scenario.rounds && (benchmarkOptions.pages ?? Infinity) >= scenario.pages;
  const areTargetsApplicable = isFullLength && peerResults.some((peer) => peer.name === scenario.peers[0]);
  const {
    targetSpeedup: defaultTargetSpeedup,
    lightTargetSpeedup,
    targetMemoryMb,
  } = areTargetsApplicable ? scenario : {};
  for (const { name, pagesPerSecond, cpuMsPerPage, peakMb } of leafmillResults) {
    const targetSpeedup = (name === 'leafmill-light' && lightTargetSpeedup) || defaultTargetSpeedup;
    const speedup = pagesPerSecond / fastestPeer.pagesPerSecond;
    const cpuEfficiencyRatio = fastestPeer.cpuMsPerPage / cpuMsPerPage;
    let summary = `${speedup.toFixed(2)}x the pages/s of ${fastestPeer.name}, ${cpuEfficiencyRatio.toFixed(2)}x per CPU second.`;
    if (targetSpeedup) summary += ` Target ${targetSpeedup}x: ${formatTargetStatus(speedup >= targetSpeedup)}.`;
    if (targetMemoryMb && name === 'leafmill')
      summary += ` Target ${targetMemoryMb} MB: ${formatTargetStatus(peakMb <= targetMemoryMb)}.`;
    console.log(`  ${name}: ${summary}`);
  }
}
