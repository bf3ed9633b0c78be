import { existsSync, statfsSync } from 'node:fs';
import { decodeMountPath } from '../files/mounts.ts';
import { type Facts, humanSize, known, names, percent, rows, text } from './read.ts';

export function disks(): Facts {
  const describe = (name: string): Facts => {
    const field = (path: string): string => text(`/sys/block/${name}/${path}`);
    const bytes = Number(field('size')) * 512;
    return known({
      model: field('device/model'),
      size: humanSize(bytes),
      size_bytes: bytes,
      type: field('queue/rotational') === '0' ? 'ssd' : 'hdd',
      vendor: field('device/vendor'),
    });
  };
  const real = names('/sys/block').filter((name) => existsSync(`/sys/block/${name}/device`));
  return Object.fromEntries(real.map((name) => [name, describe(name)]));
}

export function filesystems(): string {
  const onDisk = rows('/proc/filesystems').filter((row) => row.length === 1 && row[0] !== 'fuseblk');
  return onDisk.flat().sort().join(',');
}

export function mountpoints(): Facts {
  const mounts: Facts = {};
  for (const [device = '', escaped = '', filesystem = '', options = ''] of rows('/proc/self/mounts')) {
    const path = decodeMountPath(escaped);
    if (filesystem === 'autofs' || (/^\/(proc|sys)(\/|$)/.test(path) && filesystem !== 'tmpfs')) continue;
    // Asking a remote file system for its size would go to the network, and could hang.
    const local = device.startsWith('/dev/') || /tmpfs|overlay|zfs/.test(filesystem);
    mounts[path] = { device, filesystem, options: options.split(','), ...(local ? space(path) : {}) };
  }
  return mounts;
}

function space(path: string): Facts {
  try {
    const { bsize, blocks, bfree, bavail } = statfsSync(path);
    const [size, used, available] = [blocks * bsize, (blocks - bfree) * bsize, bavail * bsize];
    return {
      available: humanSize(available),
      available_bytes: available,
      capacity: percent(used, used + available),
      size: humanSize(size),
      size_bytes: size,
      used: humanSize(used),
      used_bytes: used,
    };
  } catch {
    return {};
  }
}
