// Translates `provisioning.properties`, and the same keys on a location, into constraints.
import { own } from '../../../model/value.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import type { Place } from '../../yaml/node.ts';
import { attempt, refuse } from '../refusal.ts';
import { type Lazy, staticValue } from '../values/results.ts';

export const CREDENTIAL = /(^|\.)(identity|credential|password|privateKeyData|privateKeyPassphrase)$/;

function size(unit: string): (value: string, place: Place) => string {
  return (value, place) => {
    const [, amount, letter] =
      /^(\d+(?:\.\d+)?)\s*(?:([mgt])i?b?)?$/i.exec(value) ?? refuse(place, 'this must be a size such as 512mb or 8gb');
    return amount + (letter?.toUpperCase() ?? unit);
  };
}

/** Strips the region that jclouds puts before an id. */
function id(value: string): string {
  return value.replace(/^.*\//, '').replaceAll(' ', '\\ ');
}

const CONSTRAINTS: Record<string, [string, (value: string, place: Place) => string]> = {
  minCores: ['cores', (value) => value],
  minRam: ['mem', size('M')],
  minDisk: ['root-disk', size('G')],
  imageId: ['image-id', id],
  hardwareId: ['instance-type', id],
};

const IMAGE = /^(osFamily|osVersionRegex|image(Name|Description)Regex|os64Bit)$/;
const IGNORED_BECAUSE: [RegExp, string][] = [
  [IMAGE, 'machines get the location\'s image, which is Debian by default; name another with "imageId"'],
  [/^(keyPair|securityGroups?)$/, 'billet makes a key pair and a security group for each deployment'],
  [/^(loginUser|user)$/, 'all machines have one user; set it on the location'],
];

export function isConstraint(key: string): boolean {
  return own(CONSTRAINTS, key) !== undefined;
}

export function warnOfIgnored(key: string, place: Place, problems: Problems): void {
  const why = IGNORED_BECAUSE.find(([pattern]) => pattern.test(key))?.[1] ?? 'billet has nothing like it';
  problems.warn(place, `${quote(key)} is ignored: ${why}`);
}

export function refuseCredential(key: string, place: Place, advice: string, problems: Problems): void {
  problems.add(place, `a blueprint cannot hold ${quote(key)}; remove it, and ${advice}`);
}

export const SSH_ADVICE =
  'log in with a key: add it to your SSH agent, or name it with "privateKeyFile" on the location';

export function constraintsOf(properties: Map<string, Lazy>, problems: Problems): string[] {
  const constraints: string[] = [];
  for (const [key, { get, place }] of properties) {
    const [name, convert] = own(CONSTRAINTS, key) ?? [];
    if (convert) {
      attempt(problems, () => {
        const value = staticValue(get(), place);
        if (value !== null) constraints.push(`${name}=${convert(String(value).trim(), place)}`);
      });
    } else if (CREDENTIAL.test(key)) refuseCredential(key, place, SSH_ADVICE, problems);
    else if (key !== 'inboundPorts') warnOfIgnored(key, place, problems);
  }
  return constraints;
}
