import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Readability } from '@mozilla/readability';
import { parseHTML } from 'linkedom';
import Turndown from 'turndown';
import { parseHtml } from '../../src/extract/html/parse.ts';
import { getRawText } from '../../src/extract/html/tree.ts';
import { extract } from '../../src/index.ts';

interface Sample {
  html: string;
  url: string | undefined;
}

/** Returns each page's plain text for scoring, and the total CPU time of the HTML-to-Markdown conversion. */
type Extractor = (samples: Sample[]) => Promise<{ texts: string[]; cpuMs: number }>;

const benchDirectory = import.meta.dirname;
const convertHtmlToText = (html: string): string => getRawText(parseHtml(html)!);
const runInstallCommand = (command: string, ...args: string[]): void => {
  execFileSync(command, args, { cwd: benchDirectory, stdio: ['ignore', 2, 2] });
};

/**
 * Measures the CPU time of `convert`, excluding the plain-text getter that it returns. If `convert` throws, the text is
 * empty.
 */
async function measureConversion(
  samples: Sample[],
  convert: (html: string, url?: string) => (() => string) | Promise<() => string>,
): ReturnType<Extractor> {
  const texts: string[] = [];
  let cpuMs = 0;
  for (const { html, url } of samples) {
    const startUsage = process.cpuUsage();
    const getText = await Promise.try(convert, html, url).catch(() => () => '');
    const { user, system } = process.cpuUsage(startUsage);
    cpuMs += (user + system) / 1000;
    texts.push(getText());
  }
  return { texts, cpuMs };
}

export const extractors: Record<string, Extractor> = {
  leafmill: (samples) =>
    measureConversion(samples, (html, url) => {
      const page = extract(html, { url });
      return () => page.text;
    }),

  readability(samples) {
    const turndown = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced' });
    return measureConversion(samples, (html) => {
      const content = new Readability(parseHTML(html).document).parse()?.content ?? '';
      turndown.turndown(content);
      return () => convertHtmlToText(content);
    });
  },

  async defuddle(samples) {
    if (!existsSync(join(benchDirectory, 'node_modules/defuddle'))) runInstallCommand('npm', 'ci');
    const { Defuddle } = await import('defuddle/node');
    return measureConversion(samples, async (html, url) => {
      // Without `useAsync: false`, Defuddle sends requests to external services for some pages.
      const { content } = await Defuddle(parseHTML(html).document, url, { separateMarkdown: true, useAsync: false });
      return () => convertHtmlToText(content);
    });
  },

  async trafilatura(samples) {
    const venvDirectory = join(benchDirectory, '.cache/venv');
    if (!existsSync(join(venvDirectory, 'bin/trafilatura'))) {
      runInstallCommand('python3', '-m', 'venv', venvDirectory);
      runInstallCommand(join(venvDirectory, 'bin/pip'), 'install', '--quiet', '--requirement', 'requirements.txt');
    }
    const input = JSON.stringify(samples);
    return JSON.parse(
      execFileSync(join(venvDirectory, 'bin/python'), [join(benchDirectory, 'run_trafilatura.py')], {
        input,
        maxBuffer: 2 ** 30,
      }).toString(),
    );
  },
};

export default ({ name, pages }: { name: string; pages: Sample[] }): ReturnType<Extractor> => extractors[name]!(pages);
