// Checks docker/, k8s/ and the installation with external tools. docs/operations.md lists what each check verifies.
// The arguments are the names of the checks to run; by default, all.
import { spawnSync } from 'node:child_process';
import which from 'which';

const toolsByCheck: Record<string, Record<string, string>> = {
  kubernetes: {
    helm: 'kubernetes-helm from conda-forge',
    kubectl: 'kubernetes-client from conda-forge',
    'kube-apiserver': 'kubernetes-server from conda-forge',
    etcd: 'etcd from conda-forge',
    go: 'Go, which fetches the custom resource definitions',
  },
  compose: { 'docker-compose': 'docker-compose from conda-forge' },
  alerts: { promtool: "Debian's prometheus" },
  live: {
    prometheus: "Debian's prometheus",
    caddy: "Debian's caddy",
    runc: "Debian's runc",
    tini: "Debian's tini",
    'redis-server': "Debian's redis-server",
  },
  install: { git: 'Git' },
};
const checks = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(toolsByCheck);
const errors = checks.flatMap((check) =>
  check in toolsByCheck
    ? Object.entries(toolsByCheck[check]!)
        .filter(([program]) => !which.sync(program, { nothrow: true }))
        .map(([program, source]) => `${program} was not found. Install ${source}.`)
    : `Unknown check "${check}". The checks are: ${Object.keys(toolsByCheck).join(', ')}.`,
);
for (const error of errors) console.error(error);
if (errors.length > 0) process.exit(1);

const checkFiles = checks.map((name) => `${import.meta.dirname}/${name}.ts`);
const flags = ['--test', '--test-concurrency=1', '--test-timeout=1200000'];
process.exitCode = spawnSync(process.execPath, [...flags, ...checkFiles], { stdio: 'inherit' }).status ?? 1;
