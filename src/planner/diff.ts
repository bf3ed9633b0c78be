// How two definitions of an application differ, for a person to read.
import { diffLines } from 'diff';
import { type Application, isTemplate } from '../model/blueprint/blueprint.ts';
import { isSource, type SourceDirectory } from '../model/blueprint/source.ts';
import { formatDuration } from '../model/util/duration.ts';
import { isRecord, own } from '../model/value.ts';

/** Past this many changed lines, a text is only said to differ, since diffing takes quadratic time. */
const MAX_EDITS = 400;
/** Levels of the stored form that the blueprint does not have. They are left out of paths. */
const UNWRITTEN = new Set(['definition', 'workload', 'parameters']);
const DERIVED = new Set(['units', 'to', 'kind', 'sensitive']);
/** The policies' times, by their stored paths, with their keys as a blueprint writes them. */
const POLICY_TIMES = {
  'rollout.stableFor': 'rollout.stable-for',
  'rollout.drainTimeout': 'rollout.drain-timeout',
  'heal.after': 'heal.after',
  'scale.cooldown': 'scale.cooldown',
};

/** Returns lines that begin with `-`, `+` or `~`. A secret appears only as the number of its version. */
export function diffApplications(before: Application | null | undefined, after: Application | undefined): string[] {
  const old = new Map(flatten('', before));
  const next = new Map(flatten('', after));
  const lines: string[] = [];
  for (const path of new Set([...old.keys(), ...next.keys()])) {
    const [was, is] = [old.get(path), next.get(path)];
    if (was === is) continue;
    if (was?.includes('\n') || is?.includes('\n')) {
      lines.push(`~ ${path}:`, ...changedLines(was ?? '', is ?? ''));
      continue;
    }
    if (was !== undefined) lines.push(`- ${path}: ${was}`);
    if (is !== undefined) lines.push(`+ ${path}: ${is}`);
  }
  return lines.length > 0 ? lines : ['~ the order of its resources or ports'];
}

function changedLines(before: string, after: string): string[] {
  const parts = diffLines(before, after, { maxEditLength: MAX_EDITS });
  if (!parts) return ['~   (too many lines differ to show)'];
  const lines: string[] = [];
  for (const { added, removed, value } of parts) {
    if (!added && !removed) continue;
    for (const line of value.replace(/\n$/, '').split('\n')) lines.push(`${added ? '+' : '-'}   ${line}`);
  }
  return lines;
}

function flatten(path: string, value: unknown): [string, string][] {
  if (value === undefined || value === null) return [];
  if (isTemplate(value)) return [[path, value.$template]];
  if (isSource(value)) return flattenSource(path, value.$source);
  if (path === 'secrets' && isRecord(value))
    return Object.entries(value).map(([name, version]) => [`inputs.${name}`, `(secret, version ${version})`]);
  if (Array.isArray(value)) {
    if (path === 'ports') return value.map(({ name, port }) => [`ports.${name}`, String(port)]);
    if (path !== 'resources') return [[path, JSON.stringify(value)]];
    return value.flatMap(({ type, title, ...rest }) => {
      const name = `${type}:${isTemplate(title) ? title.$template : title}`;
      return [[name, 'declared'] as [string, string], ...flatten(name, rest)];
    });
  }
  const policy = own(POLICY_TIMES, path);
  if (policy && typeof value === 'number') return [[policy, formatDuration(value)]];
  if (!isRecord(value)) return [[path, String(value)]];
  const isFreeForm = /^(options|inputs|env)\b/.test(path);
  return Object.entries(value).flatMap(([key, item]) => {
    if (!isFreeForm && DERIVED.has(key) && (path === '' || key === 'sensitive')) return [];
    if (!isFreeForm && UNWRITTEN.has(key)) return flatten(path, item);
    return flatten(path ? `${path}.${key}` : key, item);
  });
}

function flattenSource(path: string, entry: SourceDirectory['entries'][string]): [string, string][] {
  if (entry.kind === 'file')
    return [[path, `sha256 ${entry.sha256.slice(0, 12)}${entry.executable ? ', executable' : ''}`]];
  if (entry.kind === 'link') return [[path, `link to ${entry.target}`]];
  return Object.entries(entry.entries).flatMap(([name, child]) => flattenSource(`${path}/${name}`, child));
}
