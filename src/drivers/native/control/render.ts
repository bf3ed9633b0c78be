// From a unit's definition and its surroundings to the spec that its agent is given.

import type { Vault } from '../../../controller/env.ts';
import { portsOf } from '../../../controller/transitions/ports.ts';
import { applicationFor, identityOf, machineOf, recordOf } from '../../../controller/views/records.ts';
import { openSecret, secretId, secretsInExport } from '../../../controller/views/secrets.ts';
import { fillWorkload } from '../../../formats/blueprint/templates/fill-workload.ts';
import { secretForms, taint, untaint } from '../../../formats/template/taint/value.ts';
import { fillMarked } from '../../../formats/template/template.ts';
import { type NativeDefinition, splitEndpoint } from '../../../model/blueprint/blueprint.ts';
import { BilletError, messageOf } from '../../../model/errors.ts';
import type { Instance } from '../../../model/machines/instance.ts';
import { applicationOf } from '../../../model/names.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { Mask, MIN_SECRET_LENGTH } from '../../../model/util/mask.ts';
import { canonical, mapValues, own, type Value } from '../../../model/value.ts';
import type { MachineRecord, UnitRecord } from '../../../store/records.ts';
import type { View } from '../../../store/state/transaction.ts';
import { charmSpec } from '../../charm/control/render.ts';
import { restartCauses } from './restart-causes.ts';

export type Rendering =
  | { kind: 'spec'; spec: UnitSpec; digest: string }
  | { kind: 'waiting'; message: string }
  | { kind: 'failed'; message: string };

/** What a unit's templates may look at: the ledger, or the ledger as a plan would leave it. */
export interface Surroundings extends View {
  name: string;
  unitsOf(application: string): UnitRecord[];
}

interface Member {
  unit: UnitRecord;
  machine: MachineRecord;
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

/** Exports may read needs, whose exports may read needs; optional relations can close that into a ring. */
const MAX_DEPTH = 8;

/** Renders one unit, and notes which applications' units it looked at, so that only their changes repeat it. */
export class Renderer {
  readonly read = new Set<string>();
  readonly #ledger: Surroundings;
  readonly #vault: Vault;
  /** The secrets that the templates could read. */
  readonly #secrets = new Set<string>();
  #unplaced: string | undefined;

  constructor(ledger: Surroundings, vault: Vault) {
    this.#ledger = ledger;
    this.#vault = vault;
  }

  render(unit: UnitRecord, machine: MachineRecord, { address, sharesHost }: Instance): Rendering {
    const { definition } = applicationFor(this.#ledger, unit);
    const base = { revision: unit.revision, address, sharesHost };
    if (definition.kind === 'charm') {
      if (!definition.package) return this.#complete({ ...base, ports: [], options: {} });
      const sources = { view: this.#ledger, vault: this.#vault, unitsOf: this.#unitsOf.bind(this) };
      const charm = charmSpec(sources, unit, machine, definition.package);
      if (!charm) return { kind: 'waiting', message: 'waiting for a leader' };
      return this.#complete({ ...base, ports: [], options: definition.options, charm });
    }

    for (const [need, kind] of Object.entries(definition.needs)) {
      if (kind !== 'required' || this.#members(unit, definition, need).length > 0) continue;
      const providers = this.#providers(unit, need).map(({ application }) => application);
      return {
        kind: 'waiting',
        message: `waiting for a ready unit of ${providers.join(' or ') || `its need "${need}"`}`,
      };
    }

    let rendering: Rendering;
    try {
      const scope = this.#scope({ unit, machine }, definition, 0);
      const { workload, forms } = fillWorkload(definition.workload, scope);
      const options = untaint(scope.options) as Record<string, Value>;
      const filled = { ...base, ports: portsOf(unit, definition), options, workload };
      rendering = this.#complete(filled, [...forms, ...secretForms(scope.options)]);
    } catch (error) {
      rendering = { kind: 'failed', message: new Mask(this.#secrets).apply(messageOf(error)) };
    }
    // A cluster must not form from part of its members.
    return this.#unplaced ? { kind: 'waiting', message: `waiting for the address of ${this.#unplaced}` } : rendering;
  }

  #complete(filled: Omit<UnitSpec, 'restartKey' | 'secrets'>, forms: string[] = []): Rendering {
    // A letter or two of a longer secret give nothing away, and masking them would garble the logs.
    const shortest = Math.min(
      MIN_SECRET_LENGTH,
      ...[...this.#secrets].map((secret) => secret.trim().length || Infinity),
    );
    const secrets = [...new Set(forms)].filter((form) => form.length >= shortest).sort();
    const causes = restartCauses(filled);
    const restartKey = causes === undefined ? '' : this.#vault.digest(canonical(causes));
    // The same records give the same order of keys, so they need not be sorted.
    const digest = this.#vault.digest(JSON.stringify(filled) + JSON.stringify(secrets));
    return { kind: 'spec', spec: { ...filled, restartKey, secrets }, digest };
  }

  #taint(text: string, secrets: string[]): unknown {
    for (const secret of secrets) this.#secrets.add(secret);
    return taint(text, secrets);
  }

  #scope({ unit, machine }: Member, definition: NativeDefinition, depth: number): { options: unknown } {
    const scope = lazy({
      inputs: () => ({
        ...definition.inputs,
        ...mapValues(definition.secrets, (version, name) => {
          const secret = this.#ledger.get('secrets', secretId(name, version));
          const value = secret && openSecret(this.#vault, secret);
          return value && this.#taint(value, [value]);
        }),
      }),
      ports: () => this.#ports(unit),
      needs: () =>
        lazy(
          mapValues(
            definition.needs,
            (_kind, need) => () => this.#members(unit, definition, need).map((member) => this.#entry(member, depth)),
          ),
        ),
      peers: () => this.#peers(unit),
      unit: () => ({
        name: unit.id,
        slot: unit.slot,
        address: machine.instance?.address,
        dir: identityOf(unit, machine)?.dir,
      }),
      machine: () => ({ id: machine.id, facts: machine.agent?.facts }),
      deployment: () => ({ name: this.#ledger.name }),
    });
    return Object.assign(scope, fillMarked({ options: definition.options }, scope) as { options: unknown });
  }

  /** What one of a unit's export commands printed. */
  #printed(unit: UnitRecord, name: string): unknown {
    const text = own<string>(JSON.parse(unit.exports ? this.#vault.open(unit.exports) : '{}'), name);
    return text && this.#taint(text, secretsInExport(this.#ledger, this.#vault, unit, text));
  }

  #providers(unit: UnitRecord, need: string): { application: string; name?: string }[] {
    const endpoint = `${applicationOf(unit.id)}:${need}`;
    return (recordOf(this.#ledger)?.relations ?? []).flatMap(([from, to]) =>
      from === endpoint ? [splitEndpoint(to)] : [],
    );
  }

  #members(unit: UnitRecord, definition: NativeDefinition, need: string): Member[] {
    const providers = this.#providers(unit, need);
    const isPlaced = definition.needs[need] === 'placed';
    // A relation may name a port that a unit's revision does not have yet, or any more.
    const listed = providers.flatMap(({ application, name: port }) =>
      this.#unitsOf(application).flatMap((other) =>
        (other.listed || isPlaced) && (port === undefined || own(this.#ports(other), port))
          ? [{ unit: other, machine: machineOf(this.#ledger, other), port }]
          : [],
      ),
    );
    if (listed.length > 0 || definition.needs[need] === 'optional' || !hasStarted(unit)) return listed;
    // An outage must not spread: a running consumer keeps what it had.
    return providers.flatMap(({ application, name: port }) => {
      const last = this.#ledger.get('applications', application)?.lastListed;
      return last ? [{ ...last, port }] : [];
    });
  }

  #entry(member: Member, depth: number): object {
    const { unit, machine, port } = member;
    const { definition } = applicationFor(this.#ledger, unit);
    const native = definition.kind === 'native' ? definition : undefined;
    const exported = (name: string, source: NativeDefinition['workload']['exports'][string]) => (): unknown => {
      if (!native || source.kind === 'command') return this.#printed(unit, name);
      if (depth >= MAX_DEPTH) throw new BilletError('invalid', `the export "${name}" of ${unit.id} depends on itself`);
      return fillMarked(source.value, this.#scope(member, native, depth + 1));
    };
    const known = this.#peer(unit, machine);
    return {
      ...known,
      port: port && own(known.ports, port),
      exports: lazy(mapValues(native?.workload.exports ?? {}, (source, name) => exported(name, source))),
    };
  }

  #ports(unit: UnitRecord): Record<string, number> {
    const ports = portsOf(unit, applicationFor(this.#ledger, unit).definition);
    return Object.fromEntries(ports.map(({ name, port }) => [name, port]));
  }

  #peer(unit: UnitRecord, { instance }: MachineRecord): Peer {
    if (!instance?.address || unit.portsTentative) this.#unplaced ??= unit.id;
    return { name: unit.id, slot: unit.slot, address: instance?.address, ports: this.#ports(unit), ready: unit.listed };
  }

  #peers(unit: UnitRecord): Peer[] {
    return this.#unitsOf(applicationOf(unit.id)).map((peer) => this.#peer(peer, machineOf(this.#ledger, peer)));
  }

  #unitsOf(application: string): UnitRecord[] {
    this.read.add(application);
    return this.#ledger
      .unitsOf(application)
      .filter(({ removing }) => !removing)
      .sort((a, b) => a.slot - b.slot);
  }
}

/** Whether its agent has orders to run it. */
export function hasStarted({ report }: UnitRecord): boolean {
  return report !== undefined && !report.stopped;
}

/** Whether its service runs, and taking on this spec may stop it. */
export function mayRestart(unit: UnitRecord, rendering: Rendering): boolean {
  const running = hasStarted(unit) ? unit.report?.restartKey : undefined;
  return Boolean(running) && rendering.kind === 'spec' && rendering.spec.restartKey !== running;
}

/** An object whose values are worked out when first read. */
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
