// Takes the files and directories that a blueprint sends to its machines.
import { basename, resolve } from 'node:path';
import type { Source } from '../../../model/blueprint/source.ts';
import { same } from '../../../model/value.ts';
import { type Files, pathFrom } from '../../files/files.ts';
import { quote } from '../../problems/problems.ts';
import type { Node } from '../../yaml/node.ts';
import type { Scope } from '../templates/scope.ts';

/** Where a source is written. */
export interface SourcePlace {
  /** The node that holds the path, with its templates. */
  written: Node;
  /** The title of its resource, if it has one. */
  title?: unknown;
}

/**
 * Takes a source from disk. If an earlier deploy gave the path as an input and it is not here, as in a fresh checkout,
 * takes what that deploy stored.
 */
export function takeSource(place: SourcePlace, path: string, scope: Scope, files: Files): Source | undefined {
  const { written } = place;
  const { problems } = scope;
  if (!path.trim()) return problems.add(written, 'the path is empty');
  const here = pathFrom(written, path);
  const { remembered, given } = scope.uses(written);
  const stored = remembered && !given ? findStored(basename(resolve(here)), place, scope) : undefined;
  const subject = `${quote(path)}, from the remembered input ${quote(remembered ?? '')},`;
  if (stored && !files.kindOf(here)) {
    problems.warn(written, `${subject} is not here, so the copy that the controller has is used`);
    return stored;
  }
  const source = problems.attempt(written, () => files.source(here));
  if (source && stored && !same(source, stored)) {
    const advice = "to keep the controller's copy, move it away";
    problems.warn(written, `${subject} has changed since it was deployed, and its new content is used; ${advice}`);
  }
  return source;
}

/** A stored source has its name, but not its path. So it is found by its name and its resource's title. */
function findStored(name: string, { title }: SourcePlace, scope: Scope): Source | undefined {
  const { application, sources } = scope.stored;
  const named = sources.filter((each) => each.source.name === name && same(each.title, title));
  const own = named.filter((each) => each.application === application);
  const candidates = own.length > 0 ? own : named;
  const [first] = candidates;
  return candidates.every(({ source }) => same(source, first?.source)) ? first?.source : undefined;
}
