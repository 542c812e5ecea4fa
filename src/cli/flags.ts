import { type Command, InvalidArgumentError } from 'commander';

export type Flags = Record<string, unknown> & {
  json?: boolean;
  out?: string;
  delete?: boolean;
  llmsTxt?: boolean;
  header?: string[];
};

export const appendValue = (value: string, values: string[] = []): string[] => [...values, value];

function parseJsonFlag(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

export function addPageFlags(command: Command): Command {
  return command
    .option('--render <when>', 'use a browser: auto, always or never (default: auto)')
    .option('--mode <mode>', 'main, article or full (default: main)')
    .option('--keep <selector>', 'read only what matches; may be repeated', appendValue)
    .option('--remove <selector>', 'leave out what matches; may be repeated', appendValue)
    .option('--no-links', 'write a link as its text alone')
    .option('--no-images', 'leave images out')
    .option('--max-chars <n>', 'truncate a page after this many characters')
    .option('--query <text>', 'return only the passages that match best')
    .option('--chunk-tokens <n>', 'the maximum size of a chunk, with --extras chunks (default: 512)')
    .option('--fields <json>', 'named CSS selectors, as JSON; their values are in the JSON output', parseJsonFlag)
    .option(
      '--json-schema <json>',
      'extract data that satisfies this JSON Schema, with LEAFMILL_LLM_URL',
      parseJsonFlag,
    )
    .option('--json-prompt <text>', 'extract this data as JSON, with LEAFMILL_LLM_URL')
    .option('--summary', 'summarize each page, with LEAFMILL_LLM_URL')
    .option('--question <text>', 'answer this from each page, with LEAFMILL_LLM_URL')
    .option('--pdf-max-pages <n>', 'read only the first pages of a PDF')
    .option(
      '--extras <field>',
      'add to JSON output: text, html, raw_html, links, images, chunks, tables, structured_data, pdf_pages, pdf_blocks',
      appendValue,
    )
    .option('--wait-for <selector>', 'wait for this in the browser')
    .option('--wait <seconds>', 'wait this much longer in the browser')
    .option('-H, --header <"name: value">', "send to the URL's own origin; may be repeated", appendValue)
    .option('--timeout <seconds>', 'for each page, at most 60 (default: 30)');
}

export function addSiteFlags(command: Command): Command {
  return command
    .option('--include-paths <regex>', 'include only paths that match; may be repeated', appendValue)
    .option('--exclude-paths <regex>', 'leave out paths that match; may be repeated', appendValue)
    .option('--max-depth <n>', 'how many links away from the start page to go')
    .option('--sitemap <use>', 'include, skip or only (default: include)')
    .option('--whole-host', "leave the start URL's directory")
    .option('--subdomains', 'include subdomains')
    .option('--ignore-query', 'treat URLs that differ only in their query as one page');
}

/** Converts flags to the Reader API's parameters of the same names, so that the same schema validates them. */
export function convertFlagsToParams({
  json: _json,
  out: _out,
  delete: _delete,
  llmsTxt: _llmsTxt,
  header,
  jsonSchema,
  jsonPrompt,
  ...flags
}: Flags): Record<string, unknown> {
  const toSnakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const params = Object.fromEntries(Object.entries(flags).map(([name, value]) => [toSnakeCase(name), value]));
  if (jsonSchema !== undefined || jsonPrompt !== undefined) params['json'] = { schema: jsonSchema, prompt: jsonPrompt };
  const headers = header?.map((line) => {
    const [, name, value] = /^([^:]+):(.*)$/s.exec(line) ?? [];
    if (!name) throw new Error('--header must have the form "Name: value".');
    return [name.trim(), value?.trim()];
  });
  return headers ? { ...params, headers: Object.fromEntries(headers) as object } : params;
}
