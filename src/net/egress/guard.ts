import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

type Address = ipaddr.IPv4 | ipaddr.IPv6;
type Network = [Address, number];

const globalUnicastNetwork = ipaddr.parseCIDR('2000::/3');
const nat64Network = ipaddr.parseCIDR('64:ff9b::/96');
/** The Azure platform endpoint, which is internal although its address is in a public range. */
const azurePlatformNetwork = ipaddr.parseCIDR('168.63.129.16/32');

const rangeNames: Record<string, string> = {
  loopback: 'loopback',
  private: 'private',
  uniqueLocal: 'private',
  carrierGradeNat: 'private',
  linkLocal: 'link-local',
  multicast: 'multicast',
};

/** Prevents SSRF by allowing only public unicast addresses and the networks in `allowNetworks`. */
export class AddressGuard {
  readonly #allowedNetworks: Network[];
  readonly #settingName: string;

  /** Throws if an entry of `allowNetworks` is neither a CIDR range nor an IP address. */
  constructor(allowNetworks: string[], settingName = 'LEAFMILL_ALLOW_NETWORKS') {
    this.#settingName = settingName;
    this.#allowedNetworks = allowNetworks.map((entry) => parseNetwork(entry.trim(), settingName));
  }

  /** Returns the reason why connections to `ip` are blocked, or undefined if they are allowed. */
  getBlockReason(ip: string): string | undefined {
    if (!isIP(ip)) return `${ip} is not an IP address.`;
    const address = parseAddress(ip);
    if (isPublicAddress(address) || this.#allowedNetworks.some((network) => containsAddress(network, address)))
      return undefined;
    const rangeName = rangeNames[address.range()] ?? 'reserved';
    return `${address.toString()} is a ${rangeName} address. Only public addresses are allowed, unless ${this.#settingName} lists the network.`;
  }
}

/** Parses `ip`, converting an IPv4-mapped address to IPv4. Drops the zone ID, which does not affect the range. */
function parseAddress(ip: string): Address {
  const ipWithoutZone = ip.replace(/%.*/, '');
  // Unlike the kernel, ipaddr.js reads `::1.2.3.4` as `::ffff:1.2.3.4`. The URL parser first converts it to hex.
  return ipaddr.process(
    ipWithoutZone.includes(':') ? new URL(`http://[${ipWithoutZone}]`).hostname.slice(1, -1) : ipWithoutZone,
  );
}

function parseNetwork(entry: string, settingName: string): Network {
  const [, ip = '', prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(entry) ?? [];
  if (isIP(ip)) {
    const address = parseAddress(ip);
    const addressBits = isIP(ip) === 4 ? 32 : 128;
    const hostBits = prefix === undefined ? 0 : addressBits - Number(prefix);
    const prefixLength = address.toByteArray().length * 8 - hostBits;
    if (hostBits >= 0 && prefixLength >= 0) return [address, prefixLength];
  }
  throw new Error(`${settingName}: "${entry}" is neither an IP address nor a CIDR range such as 10.0.0.0/8.`);
}

function containsAddress(network: Network, address: Address): boolean {
  return network[0].kind() === address.kind() && address.match(network);
}

function isPublicAddress(address: Address): boolean {
  // Check the embedded IPv4 address: on an IPv6-only network, every IPv4 host has a NAT64 address.
  if (containsAddress(nat64Network, address))
    return isPublicAddress(ipaddr.fromByteArray(address.toByteArray().slice(12)));
  if (address.range() !== 'unicast') return false;
  return address.kind() === 'ipv4'
    ? !containsAddress(azurePlatformNetwork, address)
    : containsAddress(globalUnicastNetwork, address);
}
