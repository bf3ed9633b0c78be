// A type of location is one object in one list.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { readBlueprintFile } from '../../src/cli/commands/blueprint/read-file.ts';
import { jsonSchema } from '../../src/formats/blueprint/schema/json-schema.ts';
import { text, whole } from '../../src/formats/yaml/scalars.ts';
import { LOCATION_TYPES } from '../../src/providers/location-types.ts';
import { providers } from '../../src/providers/providers.ts';
import { LocationRegistry } from '../../src/providers/traits.ts';
import { ROOT, scratch } from '../support/billet.ts';

describe('a made-up type', () => {
  const rack = {
    name: 'rack',
    mutableSettings: ['shelves'],
    onControllerHost: true,
    cloudVariables: { prefix: 'RACK_', isCredential: (name) => name === 'RACK_PIN' },
    loadSettings: async () => ({ keys: { room: text, shelves: whole(1, 42) }, parseShortForm: (room) => ({ room }) }),
    open: async (location, context) => ({ machines: { room: location.room, pin: context.credentials().RACK_PIN } }),
  };
  const types = new LocationRegistry([...LOCATION_TYPES.all, rack]);

  /** Reads a file as `billet validate` does, with the type in the program's list. */
  async function validate(location, flags = {}) {
    const all = vi.spyOn(LOCATION_TYPES, 'all', 'get').mockReturnValue(types.all);
    onTestFinished(() => all.mockRestore());
    const directory = scratch({ 'app.yaml': `applications: { web: {} }\nlocation: ${location}\n` });
    return (await readBlueprintFile(join(directory, 'app.yaml'), { checkOnly: true, ...flags })).blueprint.location;
  }

  test('is read as a mapping, as a short form and from --location', async () => {
    expect(await validate('{ type: rack, room: b, shelves: "3" }')).toEqual({ type: 'rack', room: 'b', shelves: 3 });
    expect(await validate('rack:cellar')).toEqual({ type: 'rack', room: 'cellar' });
    expect(await validate('local', { location: 'rack:attic' })).toEqual({ type: 'rack', room: 'attic' });
  });

  test.each([
    ['{ type: rack, rooom: b }', 'app.yaml:2:25: unknown key "rooom"; did you mean "room"?'],
    ['{ type: rack, shelves: 43 }', 'app.yaml:2:34: "shelves" must be a whole number from 1 to 42'],
    ['{ type: rack, runtime: { source: node } }', 'a runtime needs a "source"'],
    ['rakc', 'unknown location "rakc"; did you mean "rack"?'],
  ])('is refused at its place when written as %s', async (location, message) => {
    await expect(validate(location)).rejects.toThrow(message);
  });

  test("is in the editor's schema", async () => {
    expect(JSON.stringify(await jsonSchema(types.all))).toMatch(/"const":"rack".*"shelves"/);
  });

  test('gets its variables, pins its lease, and opens', async () => {
    const location = { type: 'rack', room: 'b' };
    const forwarded = types.forwardable({ RACK_PIN: '1234', SSH_AUTH_SOCK: '/agent', EDITOR: 'vi' });
    const credentials = types.credentialsFor(location, forwarded);
    expect(credentials).toEqual({ RACK_PIN: '1234' });
    expect(types.pinsLease(location)).toBe(true);
    const open = providers(types, { home: scratch() });
    expect(await open(location, () => credentials)).toEqual({ machines: { room: 'b', pin: '1234' } });
  });
});

test('a type that is not in the list cannot be opened', async () => {
  const open = providers(LOCATION_TYPES, { home: scratch() });
  await expect(open({ type: 'rack' }, () => ({}))).rejects.toThrow('supports only local, lxd, ssh, ec2, openstack');
});

/** The files that load with these, leaving out what is imported on demand. */
async function loadedWith(entryPoints) {
  const skipOnDemand = ({ kind, path }) => (kind === 'dynamic-import' ? { path, external: true } : undefined);
  const { metafile } = await build({
    entryPoints,
    absWorkingDir: ROOT,
    outdir: 'unused',
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    packages: 'external',
    plugins: [{ name: 'skip', setup: (bundler) => bundler.onResolve({ filter: /./ }, skipOnDemand) }],
  });
  return Object.keys(metafile.inputs);
}

test('the list loads no schema, and the settings load no client', async () => {
  const list = await loadedWith(['src/providers/location-types.ts']);
  expect(list).toContain('src/providers/ec2/type.ts');
  expect(list.filter((path) => !/^src\/model\/|\/(type|variables|traits|location-types)\.ts$/.test(path))).toEqual([]);

  const files = readdirSync(join(ROOT, 'src/providers'), { recursive: true }).map((path) => `src/providers/${path}`);
  const settings = await loadedWith(files.filter((path) => path.endsWith('/settings.ts')));
  expect(settings).toContain('src/providers/ssh/settings.ts');
  expect(settings.filter((path) => /^src\/providers\/(?!.*\/(settings|image-name)\.ts$)/.test(path))).toEqual([]);
});
