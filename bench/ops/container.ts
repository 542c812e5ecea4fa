import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readlinkSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { readText } from '../../test/ops/manifests.ts';
import { spawnUser } from '../../test/ops/cluster.ts';

export interface ContainerOptions {
  /** The directory in which the bundle is created. */
  directory: string;
  command: string[];
  env: Record<string, string | undefined>;
  /** The host paths that the container can read, besides the system directories. */
  readablePaths?: string[];
  /** Whether to apply browsers/sandbox/seccomp.json. */
  hasSeccompProfile: boolean;
}

const systemDirectories = ['/usr', '/etc', '/opt', '/bin', '/sbin', '/lib', '/lib64'].filter((path) =>
  existsSync(path),
);

/**
 * Writes an OCI bundle, and returns the command that runs it in rootless runc. As in the manifests, the process is user
 * 1000, has no capabilities, and can write only to /tmp and /dev/shm. It shares the host's network and system directories.
 */
export function createContainerCommand(options: ContainerOptions): string[] {
  const { directory, command, env, readablePaths = [], hasSeccompProfile } = options;
  const bundle = mkdtempSync(join(directory, 'bundle-'));
  const rootDirectory = join(bundle, 'rootfs');
  mkdirSync(rootDirectory);
  for (const path of [bundle, rootDirectory]) chmodSync(path, 0o777);
  const { true: links = [], false: directories = [] } = Object.groupBy(
    systemDirectories,
    (path) => `${lstatSync(path).isSymbolicLink()}` as const,
  );
  for (const path of links) symlinkSync(readlinkSync(path), join(rootDirectory, path));

  const createTmpfsMount = (destination: string) => ({
    destination,
    type: 'tmpfs',
    source: 'tmpfs',
    options: ['nosuid'],
  });
  const config = {
    ociVersion: '1.0.2',
    root: { path: 'rootfs', readonly: true },
    process: {
      // A rootless container has one user ID, which runc requires to be 0. `unshare` maps it to 1000, which needs
      // CAP_SETFCAP. The command loses that capability, because it does not run as ID 0.
      args: ['unshare', '--map-user=1000', '--map-group=1000', ...command],
      env: Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`)),
      cwd: '/',
      user: { uid: 0, gid: 0 },
      noNewPrivileges: true,
      capabilities: { bounding: ['CAP_SETFCAP'], permitted: ['CAP_SETFCAP'], effective: ['CAP_SETFCAP'] },
    },
    mounts: [
      { destination: '/proc', type: 'proc', source: 'proc' },
      ...['/dev', '/dev/shm', '/tmp'].map(createTmpfsMount),
      ...[...directories, ...readablePaths].map((path) => ({
        destination: path,
        source: realpathSync(path),
        options: ['rbind', 'ro'],
      })),
    ],
    linux: {
      namespaces: ['user', 'mount', 'pid', 'ipc', 'uts'].map((type) => ({ type })),
      uidMappings: [{ containerID: 0, hostID: spawnUser.uid ?? process.getuid!(), size: 1 }],
      gidMappings: [{ containerID: 0, hostID: spawnUser.gid ?? process.getgid!(), size: 1 }],
      seccomp: hasSeccompProfile ? JSON.parse(readText('browsers/sandbox/seccomp.json')) : undefined,
    },
  };
  writeFileSync(join(bundle, 'config.json'), JSON.stringify(config));
  return ['runc', '--root', join(bundle, 'state'), 'run', '--bundle', bundle, basename(bundle)];
}
