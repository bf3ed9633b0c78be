// The rules for merging an application over its recipe, and an overlay over a blueprint.
import { appending, byKey, type Merge, overlaying, without } from '../yaml/merge.ts';
import { entriesOf, get, textOf } from '../yaml/node.ts';

/** Merges a mapping that chooses one of `kinds`. Choosing another kind drops the old kind, with its `settings`. */
function choosing(kinds: string[], settings: string[] = []): Merge {
  return (base, over) => {
    const switches = kinds.some((kind) => get(over, kind) && !get(base, kind));
    const stale = switches ? [...kinds, ...settings] : [];
    return byKey({}, byKey())(
      without(base, ({ name }) => stale.includes(name)),
      over,
    );
  };
}

const deep: Merge = (base, over) => byKey({}, deep)(base, over);
const probe = choosing(['port', 'http', 'log', 'command'], ['headers', 'status', 'file']);

export const mergeApplications = byKey(
  {
    options: byKey(),
    exports: byKey(),
    metrics: byKey({}, choosing(['command', 'url'])),
    service: byKey({ ready: probe, alive: probe, restart: deep, check: deep }),
    resources: appending((resource) => {
      const [first] = entriesOf(resource);
      return `${first?.name}:${textOf(first?.value)}`;
    }),
  },
  deep,
);

export const overlayBlueprint = overlaying(mergeApplications, {
  inputs: byKey({}, byKey()),
  location: (base, over) => {
    const type = textOf(get(over, 'type'));
    return type === undefined || type === textOf(get(base, 'type')) ? byKey()(base, over) : over;
  },
});
