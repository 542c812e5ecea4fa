import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { parseAllDocuments } from 'yaml';

export const repositoryRoot = join(import.meta.dirname, '../..');
export const roles = ['gateway', 'static', 'browser'];

export const readText = (path) => readFileSync(join(repositoryRoot, path), 'utf8');
export const parseDocuments = (text) => parseAllDocuments(text, { merge: true }).map((document) => document.toJS());
export const readDocuments = (path) => parseDocuments(readText(path));

const parseAssignments = (assignments) => Object.fromEntries(assignments.map((word) => word.split(/=(.*)/, 2)));
const getDockerfileInstruction = (name) => new RegExp(`^${name} (.*)`, 'm').exec(readText('docker/Dockerfile'))[1];

export const image = {
  env: parseAssignments(getDockerfileInstruction('ENV').split(' ')),
  entrypoint: JSON.parse(getDockerfileInstruction('ENTRYPOINT')),
};

const baseObjects = readDocuments('k8s/base/rendered.yaml');

export const findObject = (objects, kind, name) =>
  objects.find((object) => object.kind === kind && object.metadata.name === name);
export const getBaseObject = (kind, name) => findObject(baseObjects, kind, name);
export const getPodSpec = (role) => getBaseObject('Deployment', role).spec.template.spec;

export const expandVariables = (text, env) => text.replace(/\$\((\w+)\)/g, (_, name) => env[name]);

/** Returns the environment variables that a kubelet would set in the container. */
export function getContainerEnvironment({ envFrom = [], env }, secrets) {
  const hasSettings = envFrom.some(({ configMapRef }) => configMapRef?.name === 'leafmill');
  const variables = hasSettings ? parseEnv(readText('k8s/base/rendered.env')) : {};
  for (const { name, value, valueFrom } of env) {
    variables[name] = valueFrom ? secrets[valueFrom.secretKeyRef.key] : expandVariables(value, variables);
  }
  return variables;
}

export const dashboardQueries = JSON.parse(readText('k8s/monitoring/dashboard.json')).panels.flatMap(
  ({ title, targets = [] }) => targets.map(({ expr }) => ({ title, expr })),
);
export const scalerQuery = readDocuments('k8s/overlays/keda/rendered.yaml')[0].spec.triggers[0].metadata.query;
export const alerts = readDocuments('k8s/monitoring/alerts.yaml')[0].spec.groups.flatMap(({ rules }) => rules);
