import type { LookupAddress } from 'node:dns';
import { Resolver } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';

export interface StubResolverOptions {
  hostsPath?: string;
  resolvConfPath?: string;
  /** Replaces the system's name servers, as `address:port`. */
  servers?: string[];
}

const notFoundCodes = new Set(['ENOTFOUND', 'ENODATA', 'EBADNAME']);

/**
 * Resolves `host` as `getaddrinfo` does for `hosts: files dns`, but with c-ares, which uses no thread. Node's `Resolver`
 * applies neither the hosts file nor the search domains, so this function does.
 */
export async function resolveWithStub(host: string, options: StubResolverOptions): Promise<LookupAddress[]> {
  const { hostsPath = '/etc/hosts', resolvConfPath = '/etc/resolv.conf', servers } = options;
  const hostsAddresses = (await readConfigLines(hostsPath))
    .filter(([address = '', ...names]) => isIP(address) && names.includes(host))
    .map(([address = '']) => createLookupAddress(address));
  if (hostsAddresses.length > 0) return hostsAddresses.sort((a, b) => a.family - b.family);

  const resolver = new Resolver({ timeout: 5000, tries: 3 });
  if (servers) resolver.setServers(servers);
  let code = 'ENOTFOUND';
  for (const name of listCandidateNames(host, await readConfigLines(resolvConfPath))) {
    const results = await Promise.allSettled([resolver.resolve4(name), resolver.resolve6(name)]);
    const addresses = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
    if (addresses.length > 0) return addresses.map(createLookupAddress);
    const errors = results.flatMap((result) =>
      result.status === 'rejected' ? [result.reason as NodeJS.ErrnoException] : [],
    );
    if (errors.some((error) => !notFoundCodes.has(error.code ?? ''))) code = 'EAI_AGAIN';
  }
  throw Object.assign(new Error(`The DNS lookup of ${host} failed with ${code}.`), { code });
}

/** Returns the names to query, in the order of resolv.conf(5). */
function listCandidateNames(host: string, resolvConf: string[][]): string[] {
  if (host.endsWith('.')) return [host];
  const [, ...domains] = resolvConf.findLast(([keyword]) => keyword === 'search' || keyword === 'domain') ?? [];
  const ndotsOption = resolvConf.flat().findLast((field) => field.startsWith('ndots:')) ?? 'ndots:1';
  const qualifiedNames = domains.filter((domain) => domain !== '.').map((domain) => `${host}.${domain}`);
  const dotCount = host.split('.').length - 1;
  return dotCount >= Number(ndotsOption.split(':')[1]) ? [host, ...qualifiedNames] : [...qualifiedNames, host];
}

/** Returns the lower-case fields of each line, without comments. A missing file has no lines. */
async function readConfigLines(path: string): Promise<string[][]> {
  const text = await readFile(path, 'utf8').catch(() => '');
  return text
    .toLowerCase()
    .split('\n')
    .map((line) =>
      line
        .replace(/[#;].*/, '')
        .trim()
        .split(/\s+/),
    );
}

function createLookupAddress(address: string): LookupAddress {
  return { address, family: isIP(address) };
}
