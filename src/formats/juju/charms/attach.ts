// Gives each charm application the charm that it names, where that is at hand, and checks the file against it.
import type { Application, CharmDefinition } from '../../../model/blueprint/blueprint.ts';
import type { Source } from '../../../model/blueprint/source.ts';
import { mapValues, own } from '../../../model/value.ts';
import { type Files, pathFrom } from '../../files/files.ts';
import type { Contents } from '../../format.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { unknown } from '../../problems/suggest.ts';
import { type Entry, entryOf, get, mapEntries, type Node, textOf } from '../../yaml/node.ts';
import { findCharm } from './find.ts';
import { type Metadata, readMetadata } from './metadata.ts';
import { checkOptions } from './options.ts';
import { inferRelations, type Known } from './relations.ts';

interface Context {
  /** The value of --charms. */
  directory: string | undefined;
  files: Files;
  problems: Problems;
}

export function attachCharms(root: Node, contents: Contents, context: Context): Contents {
  const { directory, files, problems } = context;
  if (directory !== undefined && files.kindOf(directory) !== 'directory')
    problems.stop(undefined, `cannot read --charms ${directory}: there is no such directory`);
  const known: Known = new Map();
  const byPath = new Map<string, Metadata>();

  const applications = mapValues(contents.applications, (application, name) => {
    const { definition } = application;
    const entry = entryOf(get(root, 'applications'), name);
    if (definition.kind !== 'charm' || !entry) return application;
    const place = get(entry.value, 'charm') ?? entry.key;
    const metadata = problems.attempt(place, () => {
      const path = findCharm(definition.charm, place, directory, files);
      if (!path) return undefined;
      if (files.isZipped?.(path)) {
        problems.warn(place, `the charm of ${name} is inside a zip; to deploy it, unpack the zip first`);
        return undefined;
      }
      if (!byPath.has(path)) byPath.set(path, readMetadata(path, files, problems));
      return byPath.get(path);
    });
    if (metadata || definition.charm === 'ubuntu') known.set(name, metadata);
    if (metadata) return attach(application, definition, entry, metadata, context);
    const resources = get(entry.value, 'resources');
    if (resources) problems.warn(resources, `the resources of ${name} are left out, since its charm is not at hand`);
    return application;
  });
  return {
    ...contents,
    applications,
    relations: inferRelations(contents.relations, get(root, 'relations'), known, problems),
  };
}

function attach(
  application: Application,
  definition: CharmDefinition,
  { name, key, value: body }: Entry,
  { charm, optionTypes, filenames, storage }: Metadata,
  context: Context,
): Application {
  const { problems } = context;
  const placing = get(body, 'num_units') ?? get(body, 'units') ?? get(body, 'to');
  if (charm.subordinate && placing && (application.units > 0 || application.to === 'all')) {
    const why = 'its charm is a subordinate, which goes beside the units that it is related to';
    problems.add(placing, `${name} cannot have units or "to": ${why}`);
  }
  if (storage.length > 0)
    problems.warn(key, `billet attaches no volumes, so ${name} runs without its storage: ${storage.join(', ')}`);
  const options = checkOptions(definition.options, get(body, 'options'), optionTypes, problems);
  const resources = readResources(get(body, 'resources'), filenames, context);
  return {
    ...application,
    units: charm.subordinate ? 0 : application.units,
    definition: { ...definition, options, package: { ...charm, resources } },
  };
}

function readResources(
  section: Node | undefined,
  filenames: Record<string, string>,
  { files, problems }: Context,
): Record<string, Source> {
  return mapEntries(section, ({ name, key, value }) => {
    const filename = own(filenames, name);
    if (!filename)
      return problems.add(key, unknown('file resource', name, Object.keys(filenames), 'its charm has none'));
    const written = textOf(value) ?? '';
    if (/^-?\d*$/.test(written)) {
      problems.warn(key, `the resource ${quote(name)} is left out: billet fetches none; give the path of a file`);
      return undefined;
    }
    const path = pathFrom(value, written);
    if (files.kindOf(path) === 'directory') return problems.add(value, `the resource ${quote(name)} must be a file`);
    return problems.attempt(value, () => ({ ...files.source(path), name: filename }));
  });
}
