// Fills in the templates of a native definition for one unit.
import { applicationFor } from '../../../controller/views/records.ts';
import { lastEndpointOf, type Member, providersOf, visibleMembers } from '../../../controller/views/relations.ts';
import { openSecret, secretId, secretsInExport } from '../../../controller/views/secrets.ts';
import { hasStarted } from '../../../controller/views/unit/lifecycle.ts';
import { withChosenPorts } from '../../../controller/views/unit/ports.ts';
import { identityOf } from '../../../controller/views/unit/spec.ts';
import { fillWorkload } from '../../../formats/blueprint/templates/fill-workload.ts';
import { secretForms, taint, untaint } from '../../../formats/template/taint/value.ts';
import { fillMarked } from '../../../formats/template/template.ts';
import { isTemplate, type NativeDefinition } from '../../../model/blueprint/blueprint.ts';
import { BilletError, messageOf } from '../../../model/errors.ts';
import { applicationOf } from '../../../model/names.ts';
import { Mask, MIN_SECRET_LENGTH } from '../../../model/util/mask.ts';
import { mapValues, own, type Value } from '../../../model/value.ts';
import type { Vault } from '../../../model/vault.ts';
import { selector } from '../../../store/state/indexes.ts';
import type { View } from '../../../store/state/transaction.ts';
import type { NoSpec, RenderedSpec, SpecInputs } from '../../driver.ts';
import { installHookAsWritten } from './install-hook.ts';
import { restartCauses } from './restart-causes.ts';

/** The unit whose templates are being filled in, with its machine's address and facts. */
type Subject = SpecInputs & Pick<Member, 'instance' | 'facts'>;

/** A unit at the other end of a need. */
interface Endpoint {
  member: Member;
  /** The name of the port that the relation leads to. */
  port?: string;
}

/** What a template sees of any other unit. */
interface Peer {
  name: string;
  slot: number;
  address?: string;
  ports: Record<string, number>;
  ready: boolean;
}

/** Exports may read needs, whose exports may read needs, and optional relations can close that into a ring. */
const MAX_DEPTH = 8;

const MACHINE = selector('machines', ({ instance, agent }) => ({ instance, facts: agent?.facts }));
const HAS_STARTED = selector('units', hasStarted);

/** Renders one unit, once. */
export class Renderer {
  readonly #view: View;
  readonly #vault: Vault;
  /** The secrets that the templates could read. */
  readonly #secrets = new Set<string>();
  /** The applications whose units the templates looked at. */
  readonly #providers = new Set<string>();
  /** The first unit that a template listed before its address or its ports were known. */
  #unplaced: string | undefined;

  constructor(view: View, vault: Vault) {
    this.#view = view;
    this.#vault = vault;
  }

  render(unit: SpecInputs, definition: NativeDefinition): RenderedSpec | NoSpec {
    for (const [need, kind] of Object.entries(definition.needs)) {
      if (kind !== 'required' || this.#endpoints(unit, definition, need).length > 0) continue;
      const providers = providersOf(this.#view, applicationOf(unit.id), need).map(({ application }) => application);
      return {
        kind: 'waiting',
        message: `waiting for a ready unit of ${providers.join(' or ') || `its need "${need}"`}`,
      };
    }
    const rendered = this.#fill({ ...unit, ...this.#view.select(MACHINE, unit.machine) }, definition);
    // A cluster must not form from only some of its members.
    return this.#unplaced ? { kind: 'waiting', message: `waiting for the address of ${this.#unplaced}` } : rendered;
  }

  #fill(unit: Subject, definition: NativeDefinition): RenderedSpec | NoSpec {
    try {
      const scope = this.#scope(unit, definition, 0);
      const { workload, forms } = fillWorkload(definition.workload, scope);
      const options = untaint(scope.options) as Record<string, Value>;
      const spec: RenderedSpec['spec'] = { ports: withChosenPorts(definition.ports, unit), options, workload };
      const install = definition.workload.hooks.install?.run;
      if (Array.isArray(install) && install.some(isTemplate)) spec.installTemplate = installHookAsWritten(definition);
      const secrets = this.#worthMasking([...forms, ...secretForms(scope.options)]);
      const dir = unit.instance ? identityOf(unit, unit.instance).dir : '/';
      return { kind: 'spec', spec, secrets, restartCauses: restartCauses({ ...spec, revision: unit.revision }, dir) };
    } catch (error) {
      const message = new Mask(this.#secrets).apply(messageOf(error));
      return { kind: 'failed', message, providers: [...this.#providers] };
    }
  }

  /** A letter or two of a longer secret give nothing away, and masking them would garble the logs. */
  #worthMasking(forms: string[]): string[] {
    const lengths = [...this.#secrets].map((secret) => secret.trim().length).filter((length) => length > 0);
    const shortest = Math.min(MIN_SECRET_LENGTH, ...lengths);
    return [...new Set(forms)].filter((form) => form.length >= shortest).sort();
  }

  #taint(text: string, secrets: string[]): unknown {
    for (const secret of secrets) this.#secrets.add(secret);
    return taint(text, secrets);
  }

  /** The variables of the unit's templates. They are lazy, so that a spec depends only on what its templates read. */
  #scope(unit: Subject, definition: NativeDefinition, depth: number): { options: unknown } {
    const need = (name: string): object[] =>
      this.#endpoints(unit, definition, name).map((endpoint) => this.#needEntry(endpoint, depth));
    const scope = lazy({
      inputs: () => ({ ...definition.inputs, ...this.#secretInputs(definition) }),
      ports: () => this.#ports(unit),
      needs: () => lazy(mapValues(definition.needs, (_kind, name) => () => need(name))),
      peers: () => this.#membersOf(applicationOf(unit.id)).map((peer) => this.#peer(peer)),
      unit: () => ({
        name: unit.id,
        slot: unit.slot,
        address: unit.instance?.address,
        dir: unit.instance && identityOf(unit, unit.instance).dir,
      }),
      machine: () => ({ id: unit.machine, facts: unit.facts }),
      deployment: () => ({ name: this.#view.name }),
    });
    return Object.assign(scope, fillMarked({ options: definition.options }, scope) as { options: unknown });
  }

  #secretInputs({ secrets }: NativeDefinition): Record<string, unknown> {
    return mapValues(secrets, (version, name) => {
      const secret = this.#view.get('secrets', secretId(name, version));
      const value = secret && openSecret(this.#vault, secret);
      return value && this.#taint(value, [value]);
    });
  }

  #endpoints(unit: SpecInputs, definition: NativeDefinition, need: string): Endpoint[] {
    const kind = definition.needs[need];
    const providers = providersOf(this.#view, applicationOf(unit.id), need);
    const endpoints: Endpoint[] = [];
    for (const { application, name: port } of providers) {
      for (const member of this.#membersOf(application)) {
        if (!member.inService && kind !== 'placed') continue;
        // A relation may name a port that the member's revision does not have yet, or any more.
        if (port === undefined || own(this.#ports(member), port)) endpoints.push({ member, port });
      }
    }
    if (endpoints.length > 0 || kind === 'optional' || !this.#view.select(HAS_STARTED, unit.id)) return endpoints;

    // An outage must not spread, so a running consumer keeps the last endpoint that it had.
    for (const { application, name: port } of providers) {
      const member = lastEndpointOf(this.#view, application);
      if (member) endpoints.push({ member, port });
    }
    return endpoints;
  }

  #needEntry({ member, port }: Endpoint, depth: number): object {
    const peer = this.#peer(member);
    return { ...peer, port: port && own(peer.ports, port), exports: this.#exports(member, depth) };
  }

  #exports(member: Member, depth: number): object {
    const definition = this.#definitionOf(member);
    if (!definition) return {};
    return lazy(
      mapValues(definition.workload.exports, (source, name) => () => {
        if (source.kind === 'command') return this.#printed(member, name);
        if (depth >= MAX_DEPTH)
          throw new BilletError('invalid', `the export "${name}" of ${member.id} depends on itself`);
        return fillMarked(source.value, this.#scope(member, definition, depth + 1));
      }),
    );
  }

  /** What one of a unit's export commands printed. */
  #printed(member: Member, name: string): unknown {
    const text = own<string>(JSON.parse(member.exports ? this.#vault.open(member.exports) : '{}'), name);
    return text && this.#taint(text, secretsInExport(this.#view, this.#vault, member, text));
  }

  #peer(member: Member): Peer {
    const { id, slot, instance, portsTentative, inService } = member;
    if (!instance?.address || portsTentative) this.#unplaced ??= id;
    return { name: id, slot, address: instance?.address, ports: this.#ports(member), ready: inService };
  }

  #ports(unit: SpecInputs): Record<string, number> {
    const ports = withChosenPorts(this.#definitionOf(unit)?.ports ?? [], unit);
    return Object.fromEntries(ports.map(({ name, port }) => [name, port]));
  }

  /** None for a unit of another kind, which shows templates no ports and no exports. */
  #definitionOf(unit: SpecInputs): NativeDefinition | undefined {
    const { definition } = applicationFor(this.#view, unit);
    return definition.kind === 'native' ? definition : undefined;
  }

  #membersOf(application: string): Member[] {
    this.#providers.add(application);
    return visibleMembers(this.#view, application);
  }
}

/** An object whose values are computed when they are first read. */
function lazy(makers: Record<string, () => unknown>): object {
  const object = {};
  for (const [key, make] of Object.entries(makers)) {
    let made: { value: unknown } | undefined;
    const get = (): unknown => {
      made ??= { value: make() };
      return made.value;
    };
    Object.defineProperty(object, key, { enumerable: true, get });
  }
  return object;
}
