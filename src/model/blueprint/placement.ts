import { BilletError } from '../errors.ts';
import { type ContainerType, NAME } from '../names.ts';
import type { Placement } from './blueprint.ts';

const NUMBER = /^(0|[1-9]\d*)$/;

/** The container type that a prefix names. `lxc` is what Juju 1 called `lxd`. */
export function containerType(prefix: string): ContainerType | undefined {
  if (prefix === 'lxd' || prefix === 'lxc') return 'lxd';
  return prefix === 'kvm' ? prefix : undefined;
}

function parseTarget(text: string): Placement | undefined {
  if (text === 'new') return { kind: 'new' };
  if (NUMBER.test(text)) return { kind: 'machine', machine: text };
  const [application = '', slot, ...rest] = text.split('/');
  if (!NAME.test(application) || application === 'new' || rest.length > 0) return undefined;
  if (slot === undefined) return { kind: 'application', application };
  return NUMBER.test(slot) ? { kind: 'slot', application, slot: Number(slot) } : undefined;
}

function adviceFor(text: string): string {
  if (text.startsWith('zone=')) return `choose a zone with the constraint "zones=${text.slice('zone='.length)}"`;
  const [, host, type] = /^(\d+)\/(lxd|lxc|kvm)\/\d+$/.exec(text) ?? [];
  if (host) return `a blueprint cannot name a live container; write "${type}:${host}" for a new one`;
  return 'write a machine (0), new, an application (db) or a slot (db/1), with lxd: or kvm: in front for a container';
}

/** Reads one entry of `to`. */
export function parsePlacement(written: string): Placement {
  const text = written.trim();
  const colon = text.indexOf(':');
  const container = containerType(text.slice(0, Math.max(colon, 0)));
  const target = parseTarget(container ? text.slice(colon + 1).trim() : text);
  if (!target) throw new BilletError('invalid', `cannot read the placement "${text}": ${adviceFor(text)}`);
  return container ? { ...target, container } : target;
}

export function formatPlacement(placement: Placement): string {
  const prefix = placement.container ? `${placement.container}:` : '';
  switch (placement.kind) {
    case 'machine':
      return prefix + placement.machine;
    case 'new':
      return `${prefix}new`;
    case 'application':
      return prefix + placement.application;
    case 'slot':
      return `${prefix}${placement.application}/${placement.slot}`;
  }
}
