import { overlayBlueprint } from '../blueprint/merge.ts';
import type { Format } from '../format.ts';
import { get, type Node, namesOf, toNode } from '../yaml/node.ts';

/**
 * Brooklyn blueprints and catalogs, which are translated into billet's own format. Overlays apply to the translation.
 */
export const brooklynFormat: Format = {
  name: 'brooklyn',
  // An old Juju bundle has `services` too, but as a mapping.
  recognizes: (document) =>
    get(document, 'services')?.kind === 'list' || namesOf(document).some((name) => name.startsWith('brooklyn.')),
  takesCatalogs: true,
  async open({ base, overlays, catalogs, files, problems }) {
    const { openBrooklyn } = await import('./translate.ts');
    const { readNative } = await import('../blueprint/read.ts');
    const { name = null, translate } = openBrooklyn(base, catalogs, files, problems);
    const withOverlays = (tree: Node): Node => overlays.reduce(overlayBlueprint, tree);
    return {
      name: get(withOverlays(toNode({ name }, base)), 'name'),
      merge(context) {
        const { root, builtIn } = translate(context);
        return { root: withOverlays(root), builtIn };
      },
      read: readNative,
    };
  },
};
