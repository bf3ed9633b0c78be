import { own } from '../../../model/value.ts';
import { hostFacts } from '../../../system/facts/facts.ts';
import { refuse } from '../errors.ts';
import { STDLIB_FACTS } from '../functions/stdlib/facts.ts';
import type { Modules } from '../modules/modules.ts';
import { SiteFacts } from '../modules/site-facts.ts';
import { type Entry, fromData, Hash, type Val } from '../values/value.ts';

/** The release whose language this is. Modules compare against it to choose a syntax. */
const PUPPET_VERSION = '7.23.0';

/** The facts that Facter has and billet does not gather. Most would need the network or Ruby. */
const NOT_GATHERED =
  /^(ec2_\w+|gce|az_metadata|cloud|hypervisors|partitions|ruby(version|platform|sitedir)?|augeas(version)?|dhcp_servers|blockdevice_\w+|processor\d+)$/;

/** `$facts`. Reading one key gathers only that fact. */
class FactsHash extends Hash {
  readonly #gatherers: Map<string, () => Val>;
  readonly #onMissing: (name: string) => void;

  constructor(gatherers: Map<string, () => Val>, onMissing: (name: string) => void) {
    super();
    this.#gatherers = gatherers;
    this.#onMissing = onMissing;
  }

  override get size(): number {
    return this.entries().length;
  }

  override get(key: Val): Val | undefined {
    const value = this.gather(key);
    // A site may give a fact as null, to say that this host lacks it.
    if (typeof key === 'string' && !this.#gatherers.has(key)) this.#onMissing(key);
    return value;
  }

  gather(key: Val): Val | undefined {
    if (super.get(key) === undefined) this.set(key, this.#gatherers.get(key as string)?.() ?? null);
    return super.get(key) ?? undefined;
  }

  override entries(): Entry[] {
    const all = [...this.#gatherers.keys()].map((name): Entry => [name, this.gather(name) ?? null]);
    return all.filter(([, value]) => value !== null);
  }
}

/** The variables that the top scope has from the start: the facts, and what Puppet adds to them. */
export class Globals {
  readonly #modules: Modules;
  readonly #certname: string | undefined;
  #facts: FactsHash | undefined;

  constructor(modules: Modules, certname: string | undefined) {
    this.#modules = modules;
    this.#certname = certname;
  }

  get facts(): FactsHash {
    if (!this.#facts) {
      const site = new SiteFacts(this.#modules);
      this.#facts = new FactsHash(this.#gatherers(site), (name) => this.#checkAbsent(name, site));
    }
    return this.#facts;
  }

  get certname(): string {
    return this.#certname ?? String(this.facts.get('fqdn')).toLowerCase();
  }

  #gatherers(site: SiteFacts): Map<string, () => Val> {
    const host = hostFacts();
    const gatherers = new Map<string, () => Val>(Object.keys(host).map((name) => [name, () => fromData(host[name])]))
      .set('puppetversion', () => PUPPET_VERSION)
      .set('clientversion', () => PUPPET_VERSION)
      .set('facterversion', () => '4.3.0')
      .set('clientcert', () => this.certname);
    if (this.#modules.directoryOf('stdlib'))
      for (const [name, gather] of Object.entries(STDLIB_FACTS)) gatherers.set(name, gather);
    for (const [name, value] of site.read()) gatherers.set(name, () => value);
    for (const variable of Object.keys(process.env)) {
      if (/^FACTER_/i.test(variable))
        gatherers.set(variable.slice(7).toLowerCase(), () => process.env[variable] ?? null);
    }
    return gatherers;
  }

  /**
   * Fails for a missing fact that Puppet would have found, since undef could send the manifest down the wrong branch.
   */
  #checkAbsent(name: string, site: SiteFacts): void {
    const advice = `set it in the environment as FACTER_${name}, or by a data file or an executable script in facts.d`;
    if (NOT_GATHERED.test(name)) refuse(`the fact ${name}`, advice);
    const file = site.findProgram(name);
    if (file) refuse(`facts that a program works out, such as ${name} in ${file}`, advice);
  }

  has(name: string): boolean {
    return name === 'environment' || this.facts.gather(name) !== undefined;
  }

  find(name: string): Val | undefined {
    if (name === 'facts') return this.facts;
    if (name === 'environment') return 'production';
    if (name === 'server_facts') return Hash.of({ environment: 'production' });
    if (name !== 'trusted') return this.facts.get(name);
    const { certname } = this;
    const [hostname = '', ...rest] = certname.split('.');
    const domain = rest.join('.') || null;
    return Hash.of({
      authenticated: 'local',
      certname,
      extensions: new Hash(),
      hostname,
      domain,
      external: new Hash(),
    });
  }

  setting(name: string): Val {
    const settings: Record<string, () => Val> = {
      certname: () => this.certname,
      environment: () => 'production',
      modulepath: () => this.#modules.path.join(':'),
      storeconfigs: () => false,
      strict: () => 'warning',
      strict_variables: () => false,
    };
    return (own(settings, name) ?? refuse(`$settings::${name}`, 'write the value itself'))();
  }
}
