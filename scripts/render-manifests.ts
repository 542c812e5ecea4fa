// Renders the Helm chart in k8s/ to the files that the kustomizations read. Requires `helm`.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Document, parseAllDocuments } from 'yaml';

const chartDirectory = join(import.meta.dirname, '../k8s');
const header = '# Rendered from the Helm chart in k8s/ by `npm run render:k8s`. Do not edit.\n';

/** Returns the chart's objects for the comma-separated `values`, without the checksums, which kustomize does not need. */
function renderChart(values: string): Document[] {
  const args = ['template', 'leafmill', chartDirectory, '--namespace', 'leafmill', '--set', values];
  return parseAllDocuments(execFileSync('helm', args, { encoding: 'utf8' }).replace(/^.*checksum\/settings.*\n/gm, ''));
}

const getObjectId = (document: Document): string => {
  const { kind, metadata } = document.toJS();
  return `${kind}/${metadata.name}`;
};

const serializeManifests = (documents: Document[]): string =>
  documents.map((document) => document.toString({ lineWidth: 120 })).join('');

/** Returns the content of each rendered file, by its absolute path. */
export function renderManifests(): Map<string, string> {
  const renderObject = (values: string, id: string): string =>
    serializeManifests(renderChart(values).filter((document) => getObjectId(document) === id));
  const baseDocuments = renderChart('browser.autoscaler=none');
  const settings: Record<string, string> = baseDocuments
    .find((document) => getObjectId(document) === 'ConfigMap/leafmill')!
    .toJS().data;
  const files = {
    // base/kustomization.yaml generates the ConfigMaps.
    'base/rendered.yaml': serializeManifests(baseDocuments.filter((document) => document.get('kind') !== 'ConfigMap')),
    'base/rendered.env': Object.entries(settings)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
    'overlays/hpa/rendered.yaml': renderObject('browser.autoscaler=hpa', 'HorizontalPodAutoscaler/browser'),
    'overlays/keda/rendered.yaml': renderObject(
      'browser.autoscaler=keda,monitoring.enabled=true',
      'ScaledObject/browser',
    ),
  };
  return new Map(Object.entries(files).map(([path, content]) => [join(chartDirectory, path), header + content]));
}

if (import.meta.main) for (const [path, content] of renderManifests()) writeFileSync(path, content);
