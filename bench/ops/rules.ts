import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { readDocuments, repositoryRoot } from '../../test/ops/manifests.ts';

/** Writes the Prometheus rule file to `directory` with the command from compose.yaml, and returns its path. */
export function writeRules(directory: string): string {
  const [command] = readDocuments('docker/compose.yaml')[0].services.prometheus.entrypoint.at(-1).split('\n');
  const localCommand = command.replace('/etc/prometheus/', '"$1"/').replace('/tmp/', '');
  execFileSync('sh', ['-ec', localCommand, 'sh', join(repositoryRoot, 'k8s/monitoring')], { cwd: directory });
  return join(directory, 'alerts.yaml');
}
