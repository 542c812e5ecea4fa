import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { createSecureContext, getCACertificates, type SecureContext } from 'node:tls';
import { raceWithSignal } from '../abort.ts';
import type { AddressGuard } from './guard.ts';
import { HostResolver } from './host-resolver.ts';
import { openProxyTunnel } from './outbound-proxy.ts';

/** Configuration shared by all outbound connections made for a caller. */
export interface EgressConfig {
  guard: AddressGuard;
  userAgent: string;
  /** URL of the operator's forward proxy: `http://` or `https://`, optionally with `user:password@`. */
  outboundProxy?: string;
  /** PEM certificates to trust in addition to the default root CAs. */
  extraCertificates?: string;
  /** Defaults to one resolver for the process. */
  resolver?: HostResolver;
}

export class BlockedAddressError extends Error {}

const defaultResolver = new HostResolver();
const secureContexts = new WeakMap<EgressConfig, SecureContext>();

/**
 * Opens a TCP connection to an address of `host` that `egress.guard` allows. It connects only to the checked addresses,
 * which prevents DNS rebinding. `signal` aborts the connection attempt, not the established socket.
 */
export async function connectSocket(
  egress: EgressConfig,
  host: string,
  port: number,
  signal: AbortSignal,
): Promise<Socket> {
  signal.throwIfAborted();
  const family = isIP(host);
  const addresses = family
    ? [{ address: host, family }]
    : await raceWithSignal((egress.resolver ?? defaultResolver).resolveHost(host), signal);
  const blockReasons = addresses.map(({ address }) => egress.guard.getBlockReason(address));
  const allowedAddresses = addresses.filter((_, index) => !blockReasons[index]);
  if (allowedAddresses.length === 0)
    throw new BlockedAddressError(family ? blockReasons[0] : `Host ${host} is blocked: ${blockReasons[0]}`);
  if (egress.outboundProxy)
    return openProxyTunnel(new URL(egress.outboundProxy), getSecureContext(egress), allowedAddresses, port, signal);

  const socket = connect({
    host,
    port,
    noDelay: true,
    lookup: (_host, _options, callback) => process.nextTick(callback, null, allowedAddresses),
    autoSelectFamily: true,
    // Node cancels an attempt when it starts the next one, so the default timeout fails for high-latency hosts.
    autoSelectFamilyAttemptTimeout: 2500,
  });
  try {
    await once(socket, 'connect', { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Returns the PEM texts of the default root CAs and `egress.extraCertificates`. */
export function listTrustedCertificates({ extraCertificates }: EgressConfig): string[] {
  return [...getCACertificates(), ...(extraCertificates ? [extraCertificates] : [])];
}

/**
 * Returns a cached TLS context with the default root CAs and `egress.extraCertificates`, or undefined if that is unset.
 */
export function getSecureContext(egress: EgressConfig): SecureContext | undefined {
  if (!egress.extraCertificates) return undefined;
  return secureContexts.getOrInsertComputed(egress, () => createSecureContext({ ca: listTrustedCertificates(egress) }));
}
