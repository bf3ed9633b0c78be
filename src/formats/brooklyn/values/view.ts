// One application's view of the blueprint. It records the inputs, needs and exports that the application's values use.
import type { Need as NeedKind } from '../../../model/blueprint/blueprint.ts';
import type { Problems } from '../../problems/problems.ts';
import type { Place } from '../../yaml/node.ts';
import type { Catalog } from '../entities/catalog.ts';
import type { Entity, Setting } from '../entities/entity.ts';
import { type Application, type Layout, mayBeEmpty } from '../entities/layout.ts';
import type { Input, Inputs } from '../inputs.ts';
import { unusedName } from '../names.ts';
import { refuse } from '../refusal.ts';
import { type Loop, MEMBER, type Result } from './results.ts';

export interface Port {
  name: string;
  key: string;
  place: Place;
  /** The key is a parameter of the type `port`, so the entity surely listens on it. */
  isTyped: boolean;
  /**
   * The port in this deploy, such as `8080+`. `value` is how the native blueprint writes it, which may be a template.
   */
  number: string;
  value: string;
}

/** What all views share. The layout and the ports are worked out from config, so they start empty. */
export interface Translation {
  root: Entity;
  catalog: Catalog;
  problems: Problems;
  inputs: Inputs;
  layout?: Layout;
  ports: Map<Entity, Port[]>;
  /**
   * Evaluates an expression. It is handed in to avoid an import cycle, since config and sensors hold expressions in
   * turn.
   */
  evaluate(view: View, setting: Setting): Result;
  /** Every config key that something has asked for. */
  asked: Set<string>;
}

interface Need {
  name: string;
  provider: Application;
  kind: NeedKind;
  place: Place;
}

const OWN_FIRST =
  'a member cannot wait for the first of its own kind; give the cluster a "dynamiccluster.firstmemberspec"';
const MAX_NESTING = 200;
const MAX_STEPS = 200_000;

export class View {
  readonly translation: Translation;
  readonly application: Application | undefined;
  readonly inputs = new Set<Input>();
  readonly needs: Need[] = [];
  /** The sensors that other applications must export for this one. */
  readonly imports: { provider: Application; entity: Entity; sensor: string }[] = [];
  /** Set inside a loop over a cluster: its member, and whether the loop's body needs ready units or their exports. */
  #loop: { member: Application; ready: boolean; exports: boolean } | undefined;
  /** The applications of a member that is being read as its cluster's first. */
  #first: Application[] = [];
  #depth = 0;
  #steps = 0;

  constructor(translation: Translation, application?: Application) {
    this.translation = translation;
    this.application = application;
  }

  evaluate(setting: Setting): Result {
    return this.translation.evaluate(this, setting);
  }

  use([input, result]: [Input, Result]): Result {
    this.inputs.add(input);
    return result;
  }

  /** Guards one level of an evaluation against values that depend on themselves, or that double at each level. */
  nested<T>(place: Place, work: () => T): T {
    if (this.#depth >= MAX_NESTING) refuse(place, 'this value rests on itself; break the circle');
    if (++this.#steps > MAX_STEPS) this.translation.problems.stop(place, 'this takes too many steps to work out');
    this.#depth++;
    try {
      return work();
    } finally {
      this.#depth--;
    }
  }

  /** Whether `other` means the very unit whose template is being filled in. */
  isSelf(other: Application): boolean {
    return other === this.application && !this.#isAnotherCopy(other);
  }

  sharesMachine(other: Application): boolean {
    const beside = this.translation.layout?.beside(other) ?? [];
    return beside.some((each) => each === this.application) && !beside.some((each) => this.#isAnotherCopy(each));
  }

  /** Makes this application wait until `provider` is ready. */
  await(provider: Application, place: Place): void {
    if (this.#loop?.member === provider) this.#loop.ready = true;
    else if (provider !== this.application) this.#need(provider, 'required', place);
    else if (this.#first.includes(provider)) refuse(place, OWN_FIRST);
  }

  /** The Liquid for a unit of another application, or of this one in a loop. With `exports`, for reading those. */
  unitOf(provider: Application, place: Place, { ready = false, exports = false } = {}): string {
    if (this.#loop?.member === provider) {
      this.#loop.ready ||= ready;
      this.#loop.exports ||= exports;
      return MEMBER;
    }
    const [copy] = provider.memberships;
    if (copy && this.#loop?.member.memberships.includes(copy))
      refuse(place, "of a member that has parts, only the first part's sensors can be gathered");
    if (provider === this.application) return exports ? refuse(place, OWN_FIRST) : 'peers.first';
    const list = this.#need(provider, ready ? 'required' : 'placed', place);
    const isPartner = copy?.role === 'member' && this.application?.memberships.includes(copy);
    if (!isPartner || this.#first.includes(provider)) return `${list}.first`;
    // The parts of one member have the same slot, which is their index only in a list of all the units.
    return ready ? refuse(place, 'cannot read a polled sensor of another part of a member') : `${list}[unit.slot]`;
  }

  /** Reads `item` for each unit of `member`. */
  loop(name: string, member: Application, place: Place, item: () => Result): Loop {
    if (this.#loop) refuse(place, 'cannot gather from one cluster for each member of another');
    const loop = { member, ready: false, exports: false };
    this.#loop = loop;
    try {
      const each = item();
      let kind: NeedKind = 'placed';
      if (loop.ready) kind = mayBeEmpty(member, this.translation.root) ? 'optional' : 'required';
      if (member !== this.application) return { name, item: each, over: this.#need(member, kind, place) };
      if (loop.exports) refuse(place, "of its own cluster's members, a unit can read only addresses, ports and config");
      return { name, item: each, over: 'peers' };
    } finally {
      this.#loop = undefined;
    }
  }

  asFirst(member: Entity, read: () => Result): Result {
    const before = this.#first;
    this.#first = this.translation.layout?.below(member) ?? [];
    try {
      return read();
    } finally {
      this.#first = before;
    }
  }

  #isAnotherCopy(application: Application): boolean {
    return this.#loop?.member === application || this.#first.includes(application);
  }

  #need(provider: Application, kind: NeedKind, place: Place): string {
    let need = this.needs.find((each) => each.provider === provider && each.kind === kind);
    if (!need) {
      const wanted = kind === 'placed' ? provider.name : `${provider.name}-up`;
      const name = unusedName(wanted, (taken) => this.needs.some((other) => other.name === taken), '-');
      need = { name, provider, kind, place };
      this.needs.push(need);
    }
    return `needs.${need.name}`;
  }
}
