// Lists the resources that a resource comes after without saying so, which Puppet calls its autorequires.
import { dirname } from 'node:path';
import type { Reference } from '../../model/catalog/catalog.ts';
import type { IsDeclared } from './resource-type.ts';

/** The nearest declared file or archive above `path`, as a list of one; or an empty list. */
export function parentOf(path: string, isDeclared: IsDeclared): Reference[] {
  if (path === '/') return [];
  const title = dirname(path);
  for (const type of ['file', 'archive']) {
    if (isDeclared({ type, title })) return [{ type, title }];
  }
  return parentOf(title, isDeclared);
}

/** The resources that could create `path`: a file or concat of that path, and any archive that contains it. */
export function creatorsOf(path: string): Reference[] {
  const creators = ['file', 'concat', 'concat_file'].map((type) => ({ type, title: path }));
  for (let title = path; title !== '/'; title = dirname(title)) creators.push({ type: 'archive', title });
  return creators;
}

/** The user and group resources of these names. */
export function accountsNamed(user: string | undefined, group: string | undefined): Reference[] {
  const accounts: Reference[] = [];
  if (user !== undefined) accounts.push({ type: 'user', title: user });
  if (group !== undefined) accounts.push({ type: 'group', title: group });
  return accounts;
}
