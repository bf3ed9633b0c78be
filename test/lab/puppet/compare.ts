// Sets billet's catalog for a manifest beside real Puppet's. It needs no test runner, so that the survey can use it too.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Compiler } from '../../../src/formats/puppet/compiler.ts';
import { reportingFaults } from '../../../src/formats/puppet/errors.ts';
import { readSource } from '../../../src/formats/puppet/modules/files.ts';
import { Reference } from '../../../src/formats/puppet/types/type.ts';
import { DEFAULT, Hash, Sensitive } from '../../../src/formats/puppet/values/value.ts';

/** Keeps Facter from asking a cloud's metadata service. */
const FACTER_CONFIG = 'facts : { blocklist : [ "EC2", "GCE", "az_metadata", "cloud", "hypervisors" ] }\n';

export function confineFacter(root = '') {
  if (process.env.BILLET_LAB !== 'sealed') throw new Error('Puppet runs only inside the lab: use `npm run lab`.');
  mkdirSync(`${root}/etc/facter/facts.d`, { recursive: true });
  writeFileSync(`${root}/etc/facter/facter.conf`, FACTER_CONFIG);
  // Without virt-what, Facter takes some virtual machines for physical ones. Puppet and billet both read this.
  writeFileSync(`${root}/etc/facter/facts.d/lab.yaml`, 'is_virtual: true\n');
}

/** Has Puppet compile each NAME.pp in `directory`, for `puppetsCatalog` to read. */
export function compileWithPuppet(modulepath, directory) {
  confineFacter();
  // Other tests add and remove bridges meanwhile, so the real address may change before billet compiles.
  writeFileSync('/etc/facter/facts.d/address.yaml', 'ipaddress: 192.0.2.10\n');
  execFileSync('ruby', ['test/lab/puppet/compile.rb', modulepath, directory], {
    stdio: 'inherit',
    env: { ...process.env, LANG: 'C.UTF-8' },
  });
}

const capitalized = (name) => name.replace(/(?<=^|::)[a-z]/g, (letter) => letter.toUpperCase());
const nameOf = ({ type, title }) =>
  `${capitalized(type)}[${/^class$/i.test(type) && title !== 'main' ? capitalized(title) : title}]`;

/** Each resource in order, with its parameters, tags and containers. Throws if Puppet could not compile it. */
export function puppetsCatalog(directory, name) {
  if (!existsSync(join(directory, `${name}.json`)))
    throw new Error(readFileSync(join(directory, `${name}.error`), 'utf8'));
  const { resources, edges } = JSON.parse(readFileSync(join(directory, `${name}.json`), 'utf8'));
  return resources.map((resource) => {
    const { parameters = {}, sensitive_parameters: secret = [], tags } = resource;
    for (const key of secret) parameters[key] = { __ptype: 'Sensitive', __pvalue: parameters[key] };
    // Puppet names its own top class twice.
    if (nameOf(resource) === 'Class[main]' || nameOf(resource) === 'Stage[main]') delete parameters.name;
    const parents = edges.filter(({ target }) => target === nameOf(resource)).map(({ source }) => source);
    return { name: nameOf(resource), parameters, tags: tags.sort(), parents: parents.sort() };
  });
}

/** As Puppet writes a value in a catalog. */
function written(value) {
  if (Array.isArray(value)) return value.map(written);
  if (value instanceof Hash) {
    return value.keys().every((key) => typeof key === 'string')
      ? Object.fromEntries(value.entries().map(written))
      : { __ptype: 'Hash', __pvalue: value.entries().flatMap(written) };
  }
  if (value instanceof Reference) return nameOf(value);
  if (value instanceof Sensitive) return { __ptype: 'Sensitive', __pvalue: written(value.value) };
  if (value === DEFAULT) return { __ptype: 'Default' };
  if (typeof value === 'bigint') return Number(value);
  return value?.kind ? { __ptype: value.kind, __pvalue: value.source ?? String(value) } : value;
}

export function billetsCatalog(modulepath, directory, name) {
  const compiler = new Compiler({ modulepath: [modulepath], log() {} });
  return reportingFaults(() => compiler.compile([readSource(join(directory, `${name}.pp`))])).map((resource) => ({
    name: nameOf(resource),
    parameters: written(Hash.of(resource.parameters)),
    tags: resource.tags.toSorted(),
    parents: resource.parents.map(nameOf).sort(),
  }));
}

const MODULES =
  'apache chrony concat cron_core haproxy host_core inifile logrotate memcached ntp saz-rsyslog sshkeys_core stdlib';

/** A module path of the installed modules. Debian links rsyslog under a name that Puppet does not accept. */
export function linkModules(directory) {
  mkdirSync(directory, { recursive: true });
  for (const name of MODULES.split(' '))
    symlinkSync(`/usr/share/puppet/modules/${name}`, join(directory, name.replace('saz-', '')));
  return directory;
}
