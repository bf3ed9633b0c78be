import { NAME } from '../../model/names.ts';
import type { Format } from '../format.ts';
import { get, textOf } from '../yaml/node.ts';
import { deployerBundle, isBare, isBundle, mergeBundle, refuseDeployerLayout } from './layout.ts';

/** Juju bundles. A juju-deployer file is recognized only to be refused with advice. */
export const bundleFormat: Format = {
  name: 'bundle',
  recognizes: (document) => deployerBundle(document) !== undefined || isBundle(document),
  takesCatalogs: false,
  async open({ base, overlays, problems }) {
    const { readBundle } = await import('./read.ts');
    refuseDeployerLayout(base, problems);
    const root = mergeBundle(base, overlays, problems);
    const name = get(root, 'name');
    return {
      // A bundle's name may be any text, so it names the deployment only if it is a valid name.
      name: NAME.test(textOf(name) ?? '') ? name : undefined,
      merge: () => ({ root }),
      read: (merged, context) => readBundle(merged, isBare(base), context),
    };
  },
};
