import type { CandidateName } from './candidates.ts';
import type { SiteServers } from './sites.ts';
import type { BenchmarkOptions, Workload } from './workload.ts';

export interface Scenario {
  title: string;
  /** Target ratio of Leafmill's pages per second to the fastest peer's. */
  targetSpeedup?: number;
  /** Target maximum of the memory of `leafmill serve` and its child processes. */
  targetMemoryMb?: number;
  /** Replaces `targetSpeedup` for `leafmill-light`. */
  lightTargetSpeedup?: number;
  /** Pages per round. */
  pages: number;
  rounds: number;
  delayMs?: number;
  /** Sorted by speed, fastest first. Without `--all`, only the first runs. */
  peers: CandidateName[];
  /** If true, no candidate may start a browser. */
  staticOnly?: boolean;
  prepare(
    sites: SiteServers,
    pages: number,
    benchmarkOptions: BenchmarkOptions,
  ): Promise<{ warmUp: Workload; createWorkload(): Promise<Workload> }>;
}

const browserPeers: CandidateName[] = ['lightpanda', 'crawlee'];
const httpPeers: CandidateName[] = ['spider-mdream'];

function createAppPreparer(newSites: boolean): Scenario['prepare'] {
  return async (sites, pages) => {
    const getNextPages = await sites.serveApps({ newSites });
    const createWorkload = async (): Promise<Workload> => ({ pages: await getNextPages(pages) });
    return { warmUp: await createWorkload(), createWorkload };
  };
}

const renderedScenario: Scenario = {
  title: 'five client-rendered apps, each on its own site',
  pages: 40,
  rounds: 4,
  peers: browserPeers,
  prepare: createAppPreparer(false),
};

const crawlScenario: Scenario = {
  title: "a crawl of Python's library reference",
  targetSpeedup: 1,
  targetMemoryMb: 250,
  pages: Infinity,
  rounds: 4,
  peers: httpPeers,
  prepare: async (sites, pages) => ({
    warmUp: await sites.serveDocs('postgres', 200),
    createWorkload: () => sites.serveDocs('python', pages),
  }),
};

const addLatency = (scenario: Scenario): Scenario => ({
  ...scenario,
  title: `${scenario.title}, 50 ms away`,
  delayMs: 50,
});

export const scenarios: Record<string, Scenario> = {
  rendered: renderedScenario,
  'rendered-50ms': addLatency(renderedScenario),
  'new-sites': {
    ...renderedScenario,
    title: 'the five apps, each page on a new site',
    prepare: createAppPreparer(true),
  },
  static: crawlScenario,
  'static-50ms': addLatency(crawlScenario),
  mix: {
    title: "four pages of Python's library reference to each page of an app",
    lightTargetSpeedup: 1.3,
    targetSpeedup: 1,
    targetMemoryMb: 500,
    pages: 50,
    rounds: 4,
    peers: browserPeers,
    async prepare(sites, pages) {
      const getNextAppPages = await sites.serveApps();
      const { pages: docPages } = await sites.serveDocs('python');
      let docPageCount = 0;
      const createMixedWorkload = async (count: number): Promise<Workload> => {
        const appPages = await getNextAppPages(Math.floor(count / 5));
        const getNextDocPage = (): Workload['pages'][number] => {
          const { url, expected } = docPages[docPageCount % docPages.length]!;
          docPageCount++;
          return { url: `${url}?visit=${docPageCount}`, expected };
        };
        return {
          pages: Array.from({ length: count }, (_, index) => (index % 5 === 4 ? appPages.pop()! : getNextDocPage())),
        };
      };
      return { warmUp: await createMixedWorkload(pages), createWorkload: () => createMixedWorkload(pages) };
    },
  },
  wcxb: {
    title: 'saved pages of the open web',
    pages: 80,
    rounds: 3,
    peers: httpPeers,
    staticOnly: true,
    async prepare(sites, pages, { wcxb }) {
      const getNextPages = sites.serveWcxb(wcxb!);
      const createWorkload = async (): Promise<Workload> => ({ pages: await getNextPages(pages) });
      return { warmUp: await createWorkload(), createWorkload };
    },
  },
};
