import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { isIP, type Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import { http, https } from '../http/node-http.ts';
import { buildBasicAuthHeader, getHostAndPort } from '../url.ts';

/** A failure of the operator's proxy. It must not be attributed to the target site. */
export class OutboundProxyError extends Error {}

const maxConnectAttempts = 3;

/**
 * Opens a CONNECT tunnel through `proxyUrl` to one of `addresses`. Plain HTTP is tunneled too: given `GET
 * http://address/`, a proxy rewrites the Host header, and given a hostname, it resolves it and bypasses the address
 * guard.
 */
export async function openProxyTunnel(
  proxyUrl: URL,
  secureContext: SecureContext | undefined,
  addresses: LookupAddress[],
  port: number,
  signal: AbortSignal,
): Promise<Socket> {
  let lastErrorMessage = '';
  for (const { address, family } of addresses.slice(0, maxConnectAttempts)) {
    const authority = `${family === 6 ? `[${address}]` : address}:${port}`;
    const [{ statusCode = 0 }, socket, head] = await sendConnectRequest(proxyUrl, secureContext, authority, signal);
    if (statusCode >= 200 && statusCode < 300) {
      if (head.length > 0) socket.unshift(head);
      return socket.setNoDelay();
    }
    socket.destroy();
    // Tinyproxy responds to invalid credentials with 401.
    if (statusCode === 407 || statusCode === 401) {
      throw new OutboundProxyError(
        `the outbound proxy requires valid credentials in LEAFMILL_OUTBOUND_PROXY (HTTP ${statusCode})`,
      );
    }
    lastErrorMessage = `the outbound proxy returned HTTP ${statusCode} for CONNECT ${authority}`;
  }
  throw new OutboundProxyError(lastErrorMessage);
}

async function sendConnectRequest(
  proxyUrl: URL,
  secureContext: SecureContext | undefined,
  authority: string,
  signal: AbortSignal,
): Promise<[IncomingMessage, Socket, Buffer]> {
  const { host, port } = getHostAndPort(proxyUrl);
  const authorization = buildBasicAuthHeader(proxyUrl);
  const options = {
    host,
    port,
    // By default Node verifies the proxy's certificate against the Host header, which contains the target address.
    servername: isIP(host) ? '' : host,
    secureContext,
    agent: false,
    method: 'CONNECT',
    path: authority,
    headers: {
      host: authority,
      connection: 'keep-alive',
      ...(authorization && { 'proxy-authorization': authorization }),
    },
  };
  const request = (proxyUrl.protocol === 'https:' ? https : http).request(options).end();
  try {
    return (await once(request, 'connect', { signal })) as [IncomingMessage, Socket, Buffer];
  } catch (error) {
    request.on('error', () => {}).destroy();
    const { code, name } = error as NodeJS.ErrnoException;
    throw new OutboundProxyError(`the outbound proxy is unreachable (${code ?? name})`);
  }
}
