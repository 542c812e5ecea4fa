import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { repositoryRoot } from '../../test/ops/manifests.ts';
import { getFreePort } from '../../test/support/redis.ts';
import { isUrlOk, startServer } from './servers.ts';

export interface ApiServer extends AsyncDisposable {
  /** Runs `program` in the repository's root with this server as its cluster, and returns its standard output. */
  runClient(program: 'kubectl' | 'helm', args: string[], input?: string): string;
}

const operatorModule = 'github.com/prometheus-operator/prometheus-operator@v0.95.2';
const customResourceFiles = [
  ['github.com/kedacore/keda/v2@v2.21.2', 'config/crd/bases/keda.sh_scaledobjects.yaml'],
  [operatorModule, 'example/prometheus-operator-crd/monitoring.coreos.com_podmonitors.yaml'],
  [operatorModule, 'example/prometheus-operator-crd/monitoring.coreos.com_prometheusrules.yaml'],
] as const;

/** Returns the file `path` of the Go module `module`, which Go downloads to .cache/. */
function readModuleFile(module: string, path: string): string {
  const env = { ...process.env, GOMODCACHE: join(repositoryRoot, '.cache/go'), GOFLAGS: '-modcacherw' };
  const { Dir } = JSON.parse(execFileSync('go', ['mod', 'download', '-json', module], { env, encoding: 'utf8' }));
  return readFileSync(join(Dir, path), 'utf8');
}

/** Starts etcd and kube-apiserver on loopback, with the custom resources of KEDA and the Prometheus Operator. */
export async function startApiServer(): Promise<ApiServer> {
  await using stack = new AsyncDisposableStack();
  const directory = stack.use(mkdtempDisposableSync(join(tmpdir(), 'leafmill-kube-'))).path;
  const [etcdUrl, peerUrl] = [`http://127.0.0.1:${await getFreePort()}`, `http://127.0.0.1:${await getFreePort()}`];
  const etcdCommand = [
    'etcd',
    `--listen-client-urls=${etcdUrl}`,
    `--advertise-client-urls=${etcdUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
  ];
  stack.use(await startServer(directory, etcdCommand, () => isUrlOk(`${etcdUrl}/health`)));

  const [port, token] = [await getFreePort(), randomUUID()];
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(join(directory, 'accounts.key'), privateKey.export({ type: 'pkcs8', format: 'pem' }));
  writeFileSync(join(directory, 'tokens.csv'), `${token},admin,admin,system:masters\n`);
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [
      { name: 'test', cluster: { server: `https://127.0.0.1:${port}`, 'certificate-authority': 'apiserver.crt' } },
    ],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  };
  const env = { PATH: process.env['PATH'], HOME: directory, KUBECONFIG: join(directory, 'kubeconfig') };
  writeFileSync(env.KUBECONFIG, JSON.stringify(kubeconfig), { mode: 0o600 });
  const runClient: ApiServer['runClient'] = (program, args, input) =>
    execFileSync(program, args, { cwd: repositoryRoot, env, input, encoding: 'utf8', stdio: 'pipe' });

  const serverCommand = [
    'kube-apiserver',
    `--etcd-servers=${etcdUrl}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    `--secure-port=${port}`,
    '--cert-dir=.',
    '--token-auth-file=tokens.csv',
    '--authorization-mode=RBAC',
    '--service-cluster-ip-range=10.96.0.0/16',
    '--service-account-issuer=https://127.0.0.1',
    '--service-account-key-file=accounts.key',
    '--service-account-signing-key-file=accounts.key',
  ];
  const isReady = (): Promise<boolean> =>
    Promise.try(() => runClient('kubectl', ['get', '--raw=/readyz']) === 'ok').catch(() => false);
  stack.use(await startServer(directory, serverCommand, isReady));

  for (const [module, path] of customResourceFiles)
    runClient('kubectl', ['create', '-f', '-'], readModuleFile(module, path));
  runClient('kubectl', ['wait', '--for=condition=Established', 'crd', '--all']);
  const resources = stack.move();
  return { runClient, [Symbol.asyncDispose]: () => resources.disposeAsync() };
}
