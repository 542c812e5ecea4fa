import { X509Certificate } from 'node:crypto';
import { createSecureContext, type SecureContext } from 'node:tls';
import { type EgressConfig, listTrustedCertificates } from '../../egress/dialer.ts';

/** The verification errors of a chain that ends before a trusted root. */
export const missingIssuerCodes = new Set(['UNABLE_TO_VERIFY_LEAF_SIGNATURE', 'UNABLE_TO_GET_ISSUER_CERT_LOCALLY']);

/** Chromium's limit for one chain. */
const maxDownloadCount = 5;
const maxChainLength = 8;
const maxCertificatesPerFile = 16;
const pemPattern = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

const trustedCertificatesByEgress = new WeakMap<EgressConfig, X509Certificate[]>();

/**
 * Follows the "CA Issuers" URLs (AIA, RFC 5280) from `leaf` to a trusted root, and returns a TLS context that also has the
 * intermediate certificates. Returns undefined unless every signature up to a trusted root is valid, so a downloaded
 * certificate never adds trust. The handshake then verifies the whole chain.
 */
export async function completeCertificateChain(
  egress: EgressConfig,
  leaf: X509Certificate,
  downloadFile: (url: URL) => Promise<Buffer | undefined>,
): Promise<SecureContext | undefined> {
  const trustedPems = listTrustedCertificates(egress);
  const trustedCertificates = trustedCertificatesByEgress.getOrInsertComputed(egress, () =>
    parsePemCertificates(trustedPems.join('\n')),
  );
  const intermediates: X509Certificate[] = [];
  let downloadCount = 0;
  let certificate = leaf;
  while (!findIssuer(certificate, trustedCertificates)) {
    let issuer = findIssuer(certificate, certificate.issuerCertificate ? [certificate.issuerCertificate] : []);
    for (const url of listIssuerUrls(certificate)) {
      if (issuer || downloadCount === maxDownloadCount) break;
      downloadCount++;
      const file = await downloadFile(url);
      issuer = file && findIssuer(certificate, parseCertificateFile(file));
    }
    // OpenSSL treats a self-issued certificate in `ca` as a root.
    if (!issuer || issuer.subject === issuer.issuer || intermediates.length === maxChainLength) return undefined;
    intermediates.push(issuer);
    certificate = issuer;
  }
  return createSecureContext({ ca: [...trustedPems, ...intermediates.map(String)] });
}

function findIssuer(certificate: X509Certificate, candidates: X509Certificate[]): X509Certificate | undefined {
  return candidates.find(
    (issuer) => issuer.ca && certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey),
  );
}

function listIssuerUrls({ infoAccess = '' }: X509Certificate): URL[] {
  return [...infoAccess.matchAll(/^CA Issuers - URI:(.+)$/gm)].flatMap(([, url = '']) => URL.parse(url) ?? []);
}

function parsePemCertificates(text: string): X509Certificate[] {
  return (text.match(pemPattern) ?? []).flatMap(parseCertificate);
}

/** Parses PEM, DER or a PKCS #7 bundle, in which each certificate starts with two nested DER sequences. */
function parseCertificateFile(file: Buffer): X509Certificate[] {
  const text = file.toString('latin1');
  const derOffsets = text.matchAll(/0\x82(?=..0[\x81\x82])/gs).take(maxCertificatesPerFile);
  return [
    ...parsePemCertificates(text).slice(0, maxCertificatesPerFile),
    ...derOffsets.flatMap(({ index }) => parseCertificate(file.subarray(index))),
  ];
}

function parseCertificate(encoded: string | Buffer): X509Certificate[] {
  try {
    return [new X509Certificate(encoded)];
  } catch {
    return [];
  }
}
