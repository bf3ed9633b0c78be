import { expect, test } from 'vitest';
import { sourcesOf } from '../../src/model/blueprint/blueprint.ts';
import { errors, read, web } from './support.ts';

const INPUTS = 'inputs: { a: {}, b: { default: b/dist }, other: { default: x } }';
const ARCHIVE = 'resources: [{ archive: app, source: "{{ inputs.a }}" }]';
const FILES = { 'a/dist/index': 'one', 'b/dist/index': 'two' };

/** Reads the file as a first deploy does, and gives what the controller would then remember. */
async function deployed(text, input = ['a=a/dist']) {
  const { blueprint } = await read(text, { files: FILES, input });
  const { location, inputs } = blueprint;
  return { blueprint, remembered: { location, inputs, secrets: [], sources: sourcesOf(blueprint) } };
}

test.each([
  ['a directory', ARCHIVE, ['a=a/dist']],
  ['a file', 'resources: [{ file: page, source: "{{ inputs.a }}/index" }]', ['a=a/dist']],
  [
    'an option',
    'options: { o: "{{ inputs.a }}" }\nresources: [{ archive: app, source: "{{ options.o }}" }]',
    ['a=a/dist'],
  ],
  ['a manifest and its modules', 'manifest: "{{ inputs.a }}/index"\nmodulepath: ["{{ inputs.a }}"]', ['a=a/dist']],
  [
    'two directories of one name',
    'resources: [{ archive: x, source: "{{ inputs.a }}" }, { archive: y, source: "{{ inputs.b }}" }]',
    ['a=a/dist', 'b=b/dist'],
  ],
])('a fresh checkout gets %s from the store', async (_name, keys, input) => {
  const { blueprint, remembered } = await deployed(web(keys, INPUTS), input);
  const again = await read(web(keys, INPUTS), { remembered, input: ['other=y'] });
  expect(again.applications).toEqual(blueprint.applications);
  expect(again.warnings[0]).toMatch(
    /, from the remembered input "a", is not here, so the copy that the controller has/,
  );
});

test('an application that is new gets the source that another has', async () => {
  const { blueprint, remembered } = await deployed(web(ARCHIVE, INPUTS));
  const { applications } = await read(web(ARCHIVE, INPUTS).replace('web:', 'worker:'), { remembered });
  expect(applications.worker).toEqual(blueprint.applications.web);
});

test('a path that is here is used, with a warning if it has changed', async () => {
  const text = web(ARCHIVE, INPUTS);
  const { blueprint, remembered } = await deployed(text);
  expect((await read(text, { remembered, files: FILES })).warnings).toEqual([]);
  const files = { 'a/dist/index': 'new' };
  const changed = await read(text, { remembered, files });
  expect(changed.applications).not.toEqual(blueprint.applications);
  expect(changed.warnings).toEqual([expect.stringContaining('has changed since it was deployed, and its new content')]);
  expect((await read(text, { remembered, files, input: ['a=a/dist'] })).warnings).toEqual([]);
});

test.each([
  ['is given again', '{{ inputs.a }}', ['a=a/dist']],
  ['has a part that is given', '{{ inputs.other }}/{{ inputs.a }}', ['other=y']],
  ['is written in the file', 'a/dist', []],
  ['is a default', '{{ inputs.b }}', []],
  ['was never stored', '{{ inputs.a }}.tgz', []],
])('a missing path that %s is an error', async (_name, source, input) => {
  const { remembered } = await deployed(web(ARCHIVE, INPUTS));
  const text = web(`resources: [{ archive: app, source: "${source}" }]`, INPUTS);
  expect(await errors(text, { remembered, input })).toEqual([expect.stringContaining('no such file or directory')]);
});
