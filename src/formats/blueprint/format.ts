import type { Format } from '../format.ts';
import { get } from '../yaml/node.ts';
import { overlayBlueprint } from './merge.ts';

/** billet's own format. It accepts any document, so that a file with mistakes gets a blueprint's errors. */
export const blueprintFormat: Format = {
  name: 'blueprint',
  recognizes: () => true,
  takesCatalogs: false,
  async open({ base, overlays }) {
    const { readNative } = await import('./read.ts');
    const root = overlays.reduce(overlayBlueprint, base);
    return { name: get(root, 'name'), merge: () => ({ root }), read: readNative };
  },
};
