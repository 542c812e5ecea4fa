import assert from 'node:assert/strict';
import { cpSync, globSync, mkdirSync, mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { renderManifests } from '../../scripts/render-manifests.ts';
import { findObject, parseDocuments, readText, repositoryRoot, roles } from '../../test/ops/manifests.ts';
import { startApiServer } from './api-server.ts';

const server = await startApiServer();
after(() => server[Symbol.asyncDispose]());
const runKubectl = (args: string[], input?: string): string =>
  server.runClient('kubectl', ['--warnings-as-errors', ...args], input);
const applyObjects = (items: object[], ...flags: string[]): string =>
  runKubectl(['apply', '--validate=strict', '-f', '-', ...flags], items.map((item) => JSON.stringify(item)).join('\n'));
const runHelm = (command: string[], namespace: string, values: object): string =>
  server.runClient('helm', [...command, 'leafmill', './k8s', '-n', namespace, '-f', '-'], JSON.stringify(values));
const renderChart = (namespace: string, values: object) => parseDocuments(runHelm(['template'], namespace, values));
const readDocsExample = (pattern: RegExp): string =>
  [...readText('docs/kubernetes.md').matchAll(/```yaml\n(.*?)```/gs)].find(([, text]) => pattern.test(text))![1];

function createRestrictedNamespace(name: string): void {
  const [namespace] = parseDocuments(readText('k8s/base/namespace.yaml'));
  assert.equal(namespace.metadata.labels['pod-security.kubernetes.io/enforce'], 'restricted');
  applyObjects([{ ...namespace, metadata: { ...namespace.metadata, name } }]);
}

/**
 * Creates a pod of each workload in `objects` as its controller would, and returns their number. The policy is enforced
 * only on pods.
 */
function checkPodAdmission(objects: any[]): number {
  const workloads = objects.filter(({ spec }) => spec?.template);
  for (const { metadata, spec } of workloads) {
    const { namespace, name } = metadata;
    const claims = (spec.volumeClaimTemplates ?? []).map((claim) => ({
      name: claim.metadata.name,
      persistentVolumeClaim: { claimName: claim.metadata.name },
    }));
    const podSpec = { ...spec.template.spec, volumes: [...spec.template.spec.volumes, ...claims] };
    applyObjects([
      {
        apiVersion: 'v1',
        kind: 'ServiceAccount',
        metadata: { namespace, name: podSpec.serviceAccountName ?? 'default' },
      },
    ]);
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...spec.template.metadata, namespace, name },
      spec: podSpec,
    };
    applyObjects([pod], '--dry-run=server');
  }
  return workloads.length;
}

const redisEgress = { to: [{ ipBlock: { cidr: '10.0.8.0/24' } }], ports: [{ port: 6380 }] };
const scheduling = { nodeSelector: { pool: 'crawl' }, tolerations: [{ key: 'crawl', operator: 'Exists' }] };
const variants = {
  default: {},
  keda: { browser: { autoscaler: 'keda' }, monitoring: { enabled: true }, env: { LEAFMILL_TABS: 6 } },
  minimal: { browser: { autoscaler: 'none' }, ingress: { enabled: false }, networkPolicy: { enabled: false } },
  external: {
    redis: { external: true },
    bucket: { name: 'results', endpoint: 'https://s3.example.com', region: 'eu-west-1' },
    networkPolicy: { extraEgress: [redisEgress] },
    serviceAccountName: 'bucket-writer',
  },
  custom: {
    host: 'read.example.com',
    secretName: 'credentials',
    images: { browser: { repository: 'registry.example.com/browser', tag: '1.0' } },
    imagePullSecrets: [{ name: 'registry' }],
    ingress: { className: 'traefik', annotations: { 'example.com/timeout': 300 }, tlsSecretName: '' },
    env: {
      LEAFMILL_DRAIN_SECONDS: '300',
      LEAFMILL_STORAGE_MB: 2_000_000,
      LEAFMILL_CACHE_MB: 0,
      LEAFMILL_THREADS: null,
      LEAFMILL_LLM_OPTIONS: { stop: ['a: "b"'] },
    },
    redis: { storage: '50Gi', storageClassName: 'ssd', maxmemory: '8gb', ...scheduling },
    browser: { minReplicas: 1, resources: { limits: { memory: '8Gi' } }, ...scheduling },
    monitoring: { enabled: true, labels: { release: 'prometheus' } },
    extraVolumes: [{ name: 'ca', configMap: { name: 'ca' } }],
    extraVolumeMounts: [{ name: 'ca', mountPath: '/etc/leafmill' }],
  },
  documented: parseDocuments(readDocsExample(/^host:/m))[0],
};

test('the rendered manifests match the chart', () => {
  for (const [path, content] of renderManifests())
    assert.equal(readFileSync(path, 'utf8'), content, `${path} is outdated. Run npm run render:k8s.`);
});

for (const [name, values] of Object.entries(variants)) {
  test(`the API server accepts the chart's ${name} variant and its pods under the restricted policy`, (t) => {
    const namespace = `chart-${name}`;
    createRestrictedNamespace(namespace);
    const objects = renderChart(namespace, values);
    applyObjects(objects, '--dry-run=server');
    assert.match(runHelm(['install'], namespace, values), /STATUS: deployed/);
    assert.equal(checkPodAdmission(objects), values.redis?.external ? 3 : 4);
    t.diagnostic(`${objects.length} objects`);
  });
}

test('the API server rejects a pod that violates the restricted policy, and an unknown field', () => {
  createRestrictedNamespace('rejected');
  const objects = renderChart('rejected', {
    ...variants.keda,
    extraVolumes: [{ name: 'h', hostPath: { path: '/srv' } }],
  });
  assert.throws(() => checkPodAdmission(objects), /violates PodSecurity "restricted/);
  const scaler = findObject(objects, 'ScaledObject', 'browser');
  assert.throws(() => applyObjects([{ ...scaler, spec: { ...scaler.spec, typo: 1 } }]), /unknown field "spec.typo"/);
});

test('helm upgrade switches the autoscaler, and changes the pod template when a setting changes', () => {
  createRestrictedNamespace('upgrade');
  const listObjects = (kinds: string) => JSON.parse(runKubectl(['get', kinds, '-n', 'upgrade', '-o', 'json'])).items;
  runHelm(['install'], 'upgrade', {});
  runHelm(['upgrade'], 'upgrade', variants.keda);
  assert.deepEqual(
    listObjects('hpa,scaledobject').map(({ kind, metadata }) => `${kind}/${metadata.name}`),
    ['HorizontalPodAutoscaler/gateway', 'HorizontalPodAutoscaler/static', 'ScaledObject/browser'],
  );
  assert.deepEqual(
    listObjects('deployment,statefulset').map(({ metadata }) => metadata.generation),
    [2, 2, 2, 1],
  );
  assert.partialDeepStrictEqual(listObjects('scaledobject')[0].spec.triggers[0].metadata, { threshold: '4.5' });
  assert.match(listObjects('scaledobject')[0].spec.triggers[0].metadata.query, /namespace="upgrade"/);
});

test('values reach the settings, the pods, the Ingress and the monitoring objects', () => {
  const objects = renderChart('custom', variants.custom);
  assert.deepEqual(findObject(objects, 'ConfigMap', 'leafmill').data, {
    LEAFMILL_PUBLIC_URL: 'https://read.example.com',
    LEAFMILL_DRAIN_SECONDS: '300',
    LEAFMILL_TABS: '8',
    LEAFMILL_STORAGE_MB: '2000000',
    LEAFMILL_CACHE_MB: '0',
    LEAFMILL_LLM_OPTIONS: '{"stop":["a: \\"b\\""]}',
  });
  assert.match(findObject(objects, 'ConfigMap', 'redis').data['redis.conf'], /noeviction.*\nmaxmemory 8gb\n$/s);
  assert.partialDeepStrictEqual(findObject(objects, 'Deployment', 'browser').spec.template.spec, {
    ...scheduling,
    terminationGracePeriodSeconds: 320,
    imagePullSecrets: [{ name: 'registry' }],
    containers: [{ image: 'registry.example.com/browser:1.0', resources: { limits: { memory: '8Gi' } } }],
  });
  assert.equal(findObject(objects, 'Deployment', 'gateway').spec.template.spec.nodeSelector, undefined);
  assert.partialDeepStrictEqual(findObject(objects, 'Ingress', 'leafmill').spec, {
    ingressClassName: 'traefik',
    rules: [{ host: 'read.example.com' }],
  });
  for (const kind of ['PodMonitor', 'PrometheusRule'])
    assert.deepEqual(findObject(objects, kind, 'leafmill').metadata.labels, { release: 'prometheus' });
  const dashboard = findObject(objects, 'ConfigMap', 'leafmill-dashboard').data['leafmill.json'];
  assert.equal(dashboard, readText('k8s/monitoring/dashboard.json'));
});

test("with an external Redis, the roles use the Secret's REDIS_URL and no Redis is deployed", () => {
  const objects = renderChart('external', variants.external);
  assert.ok(objects.every(({ metadata }) => metadata.name !== 'redis'));
  for (const role of roles) {
    assert.deepEqual(findObject(objects, 'Deployment', role).spec.template.spec.containers[0].env.at(-1), {
      name: 'REDIS_URL',
      valueFrom: { secretKeyRef: { name: 'leafmill', key: 'REDIS_URL' } },
    });
  }
  assert.deepEqual(findObject(objects, 'NetworkPolicy', 'roles').spec.egress.at(-1), redisEgress);
  assert.partialDeepStrictEqual(findObject(objects, 'ConfigMap', 'leafmill').data, {
    LEAFMILL_S3_BUCKET: 'results',
    LEAFMILL_S3_ENDPOINT: 'https://s3.example.com',
    AWS_REGION: 'eu-west-1',
  });
});

test('the chart rejects unknown and inconsistent values, and names them', () => {
  for (const [values, message] of [
    [{ ingress: { class: 'nginx' } }, /'class' not allowed/],
    [{ host: 'https://read.example.com' }, /\/host/],
    [{ browser: { autoscaler: 'keda' } }, /requires monitoring\.enabled=true/],
    [{ redis: { external: true } }, /networkPolicy\.extraEgress/],
  ] as const)
    assert.throws(() => renderChart('invalid', values), message);
});

for (const directory of globSync('k8s/**/kustomization.yaml', { cwd: repositoryRoot }).map(dirname)) {
  test(`the API server accepts kubectl apply -k ${directory} and its pods`, (t) => {
    createRestrictedNamespace('leafmill');
    runKubectl(['apply', '--validate=strict', '-k', directory]);
    const objects = parseDocuments(runKubectl(['kustomize', directory]));
    t.diagnostic(`${objects.length} objects, ${checkPodAdmission(objects)} pods`);
  });
}

test('the documented overlay sets the images, the public URL and the host', () => {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-overlay-'));
  cpSync(join(repositoryRoot, 'k8s'), directory.path, { recursive: true });
  const overlay = join(directory.path, 'overlays/documented');
  mkdirSync(overlay);
  writeFileSync(join(overlay, 'kustomization.yaml'), readDocsExample(/^configMapGenerator:/m));
  runKubectl(['apply', '--validate=strict', '-k', overlay]);
  const getObject = (id: string) => JSON.parse(runKubectl(['get', id, '-n', 'leafmill', '-o', 'json']));
  const [{ image, envFrom }] = getObject('deployment/gateway').spec.template.spec.containers;
  assert.match(image, /^registry\.example\.com\/leafmill:/);
  assert.partialDeepStrictEqual(getObject(`configmap/${envFrom[0].configMapRef.name}`).data, {
    LEAFMILL_PUBLIC_URL: 'https://read.example.com',
    LEAFMILL_TABS: '8',
  });
  assert.equal(getObject('ingress/leafmill').spec.rules[0].host, 'read.example.com');
});
