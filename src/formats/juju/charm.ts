import { join } from 'node:path';
import { type Files, pathFrom, readYaml } from '../files.ts';
import type { Problems } from '../problems.ts';
import { get, type Node, textOf } from '../yaml/node.ts';
import { readFlag } from '../yaml/scalars.ts';

/** `ubuntu`, `ch:ubuntu`, `cs:xenial/ubuntu-12`, `cs:~owner/ubuntu`, `ch:amd64/jammy/ubuntu-24`. */
const UBUNTU = /^((cs|ch):)?(~[\w.+-]+\/)?([a-z][a-z\d]*\/){0,2}ubuntu(-\d+)?$/;

export function charmName(written: string): string {
  return UBUNTU.test(written.trim()) ? 'ubuntu' : written.trim();
}

/** Only a charm's metadata says so, and only that of a charm in a folder is at hand. */
export function isSubordinate(charm: Node, files: Files, problems: Problems): boolean {
  const path = textOf(charm) ?? '';
  if (!/^[./]/.test(path)) return false;
  return ['metadata.yaml', 'charmcraft.yaml']
    .map((name) => join(pathFrom(charm, path), name))
    .filter((file) => files.kindOf(file) === 'file')
    .flatMap((file) => problems.attempt(charm, () => readYaml(files, file, problems)) ?? [])
    .some((metadata) => readFlag(textOf(get(metadata, 'subordinate')) ?? ''));
}
