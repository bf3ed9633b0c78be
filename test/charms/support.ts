import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test as always } from 'vitest';
import { newHome } from '../support/home.ts';

const HAS_PERL = existsSync('/usr/bin/perl');
if (!HAS_PERL && process.env.BILLET_TEST_REQUIRE_PERL)
  throw new Error('the tests of charms need /usr/bin/perl, and BILLET_TEST_REQUIRE_PERL forbids skipping them');
if (!HAS_PERL) console.warn('There is no /usr/bin/perl, so the tests that run charm hooks are skipped.');

/** For tests that run hooks, whose hook commands need Perl. */
export const test = always.skipIf(!HAS_PERL);

/**
 * The files of a charm in the directory `name`. Its dispatch writes each event to its unit's journal in `journals`, and
 * then runs the shell code that `on` has for it. `note` adds a line to the journal.
 */
export function charm(name, journals, { on = {}, options, actions, ...metadata } = {}) {
  const cases = Object.entries(on).map(([events, code]) => `${events}) ${code}\n;;`);
  const dispatch = `#!/bin/sh -e
note() { echo "$*" >>'${journals}'/"\${JUJU_UNIT_NAME%/*}-\${JUJU_UNIT_NAME#*/}.journal"; }
event=\${JUJU_DISPATCH_PATH#*/}
note $event $JUJU_REMOTE_UNIT \${JUJU_DEPARTING_UNIT:+departing=$JUJU_DEPARTING_UNIT}
case $event in
${cases.join('\n')}
esac
`;
  return {
    [`${name}/metadata.yaml`]: JSON.stringify({ name: name.split('/').at(-1), ...metadata }),
    [`${name}/dispatch`]: dispatch,
    ...(options && { [`${name}/config.yaml`]: JSON.stringify({ options }) }),
    ...(actions && { [`${name}/actions.yaml`]: JSON.stringify(actions) }),
  };
}

/** Each application runs the charm in the directory of its name, unless it names one. All that have units share a machine. */
export function bundle(applications, relations = []) {
  const entries = Object.entries(applications).map(([name, { num_units = 1, ...rest }]) => [
    name,
    { charm: `./${name}`, num_units, to: Array(num_units).fill(0), ...rest },
  ]);
  return {
    'bundle.yaml': JSON.stringify({ machines: { 0: {} }, applications: Object.fromEntries(entries), relations }),
  };
}

/** A home that writes charms, and reads their journals. */
export function newCharmHome(openHome = newHome) {
  const home = openHome();
  const read = new Map();
  const journal = (unit) => {
    const path = join(home.directory, `${unit.replace('/', '-')}.journal`);
    return existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
  };
  return Object.assign(home, {
    charm: (name, description) => home.write(charm(name, home.directory, description)),
    bundle: (...parts) => home.write(bundle(...parts)),
    journal,
    /** What its journal has gained since this was last called. */
    news(unit) {
      const lines = journal(unit);
      const from = read.get(unit) ?? 0;
      read.set(unit, lines.length);
      return lines.slice(from);
    },
    touch: (name) => writeFileSync(join(home.directory, name), ''),
    /** Runs shell code where a hook would run, and gives what it prints. */
    inHook: async (unit, code) => (await home.ok('exec', unit, '--', `set -e\n${code}`)).stdout,
  });
}
