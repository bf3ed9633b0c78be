import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { mapValues } from '../../src/model/value.ts';
import { kill } from '../support/home.ts';

/** Answers with the file that the path names, or with its unit's name. */
export const SERVER = `
const { BILLET_ADDRESS, BILLET_PORT_HTTP, BILLET_UNIT } = process.env;
require('http').createServer(({ url }, response) => {
  response.end(url === '/' ? BILLET_UNIT : require('fs').readFileSync('.' + url));
}).listen(+BILLET_PORT_HTTP, BILLET_ADDRESS, () => console.log('listening as', BILLET_UNIT));
`;

/** foo and bar share two containers. */
export const BUNDLE = `
machines: {0: {}, 1: {}}
applications:
  base: {charm: "cs:ubuntu", num_units: 2, to: [0, 1]}
  foo:  {charm: "cs:ubuntu", num_units: 2, to: ["lxd:0", "lxd:1"]}
  bar:  {charm: "cs:ubuntu", num_units: 2, to: [foo/0, foo/1]}
`;

/** A `rollout` that does not wait to see whether a restarted service stays ready. */
export const AT_ONCE = { 'stable-for': '0s' };

/** An application that runs SERVER. */
export function server({ resources = [], ...rest } = {}) {
  return {
    ports: { http: 8080 },
    resources: [{ file: 'server.cjs', content: SERVER, notify: 'service' }, ...resources],
    service: { start: 'exec node server.cjs' },
    ...rest,
  };
}

/** The files of a blueprint named app. JSON is YAML too. A restarted service is not watched, unless a test says so. */
export function blueprint(written, rest = {}) {
  const applications = mapValues(written, (one) =>
    one.service ? { ...one, rollout: { ...AT_ONCE, ...one.rollout } } : one,
  );
  return { 'app.yaml': JSON.stringify({ name: 'app', applications, ...rest }) };
}

/** A command that returns once the test has written the file `open` in its directory. */
export function gate(home) {
  return `until [ -e '${home.directory}/open' ]; do sleep 0.05; done`;
}

export function readIn({ dir }, name) {
  return existsSync(join(dir, name)) ? readFileSync(join(dir, name), 'utf8') : undefined;
}

export function pidsOf(units) {
  return Object.fromEntries(Object.entries(units).map(([name, { pid }]) => [name, pid]));
}

/** Makes a local machine lost, by leaving its agent no directory to start in. Gives the function that undoes it. */
export async function cutOff(home, machine) {
  const { instance, agent } = (await home.status()).machines[machine];
  const directory = join(home.path, 'machines', instance, 'agent');
  renameSync(directory, `${directory}.away`);
  writeFileSync(directory, '');
  await kill(agent.pid);
  await expect.poll(async () => (await home.status()).machines[machine].message).not.toBe('');
  return () => {
    rmSync(directory);
    renameSync(`${directory}.away`, directory);
  };
}

export async function expectNothingLeft(home) {
  expect(await home.list()).toEqual([]);
  for (const directory of ['machines', 'addresses'].map((name) => join(home.path, name))) {
    expect(existsSync(directory) ? readdirSync(directory) : []).toEqual([]);
  }
  await expect.poll(home.processes).toEqual([]);
}
