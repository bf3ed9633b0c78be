// Run by survey.sh: compiles `include MODULE` for each module that has a main class, with Puppet and with billet.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { checkCatalog } from '../../../src/converge/converge.ts';
import { compileManifest } from '../../../src/formats/puppet/compile.ts';
import { messageOf } from '../../../src/model/errors.ts';
import { billetsCatalog, compileWithPuppet, confineFacter, puppetsCatalog } from './compare.ts';

const [modules, cases] = ['modules', 'cases'].map((name) => join(process.argv[2], name));
const all = readdirSync(modules);
const names = all.filter((name) => existsSync(join(modules, name, 'manifests/init.pp')));
confineFacter();
cpSync(join(process.argv[2], 'root/etc/facter'), '/etc/facter', { recursive: true });
if (!existsSync(cases)) {
  mkdirSync(cases);
  for (const name of names) writeFileSync(join(cases, `${name}.pp`), `include ${name}\n`);
  compileWithPuppet(modules, cases);
}

function difference(name) {
  const [theirs, ours] = [puppetsCatalog(cases, name), billetsCatalog(modules, cases, name)];
  const index = [...theirs, ...ours].findIndex((_, at) => !isDeepStrictEqual(theirs[at], ours[at]));
  if (index < 0) return undefined;
  const [a, b] = [theirs[index], ours[index]].map((resource) => ({
    ...resource,
    parameters: 0,
    ...resource?.parameters,
  }));
  const key = Object.keys({ ...a, ...b }).find((each) => !isDeepStrictEqual(a[each], b[each]));
  return `${a.name}, ${key}: ${JSON.stringify(a[key])} under Puppet, but ${JSON.stringify(b[key])}`;
}

function attempt(work) {
  try {
    return work();
  } catch (error) {
    return messageOf(error);
  }
}

const FACTS_FILE = '/etc/facter/facts.d/survey.json';
const facts = JSON.parse(readFileSync(join(cases, 'facts'), 'utf8'));

/** Where billet asks for a fact that Ruby works out, this does as a user would: it puts the value in facts.d. */
function judge(name, given = {}) {
  writeFileSync(FACTS_FILE, JSON.stringify(given));
  const differs = attempt(() => difference(name));
  const fact = /FACTER_(\w+)/.exec(differs ?? '')?.[1];
  if (fact && !(fact in given)) return judge(name, { ...given, [fact]: facts[fact] ?? null });
  const options = { modulepath: [modules], log() {} };
  const why = differs ?? attempt(() => checkCatalog(compileManifest({ path: join(cases, `${name}.pp`) }, options)));
  return { name, verdict: differs ? 'differs' : why ? 'matches' : 'runs', why, given: Object.keys(given) };
}

const results = names.filter((name) => existsSync(join(cases, `${name}.json`))).map((name) => judge(name));
for (const { name, verdict, why = '', given } of results) {
  const reason = why.replaceAll(`${modules}/`, '').split('\n')[0].slice(0, 260);
  console.log(
    `${verdict.padEnd(9)}${name.padEnd(18)}${given.length > 0 ? `(given ${given.join(', ')}) ` : ''}${reason}`,
  );
}
const count = (...verdicts) => {
  const found = results.filter(({ verdict }) => verdicts.includes(verdict));
  return `${found.filter(({ given }) => given.length === 0).length}, or ${found.length} when given facts`;
};
console.log(`
Of ${all.length} modules, Puppet compiles ${results.length} with their defaults.
billet makes the same catalog for ${count('runs', 'matches')}.
It also has every type and attribute for ${count('runs')}.`);
