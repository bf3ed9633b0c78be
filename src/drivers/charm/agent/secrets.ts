// The secrets that a unit owns or can read.
import type { CharmSpec, Databag, OwnedSecret, SecretContent } from '../../../model/blueprint/charm.ts';
import { MIN_SECRET_LENGTH } from '../../../model/util/mask.ts';
import { applicationData, type CharmState } from './state.ts';

export const HOUR = 3_600_000;
export const ROTATIONS: Record<string, number> = {
  hourly: HOUR,
  daily: 24 * HOUR,
  weekly: 7 * 24 * HOUR,
  monthly: 30 * 24 * HOUR,
  quarterly: 91 * 24 * HOUR,
  yearly: 365 * 24 * HOUR,
};

/** The suffix of the key of a value that is stored as base64. No key that a charm chooses can have it. */
export const BASE64 = '#base64';

/**
 * The values of a secret to mask in output. Charms keep settings such as `tls=no` there too, so short values are left
 * out.
 */
export function textsOf(content: Databag): string[] {
  return Object.entries(content)
    .flatMap(([key, value]) => (key.endsWith(BASE64) ? [value, Buffer.from(value, 'base64').toString()] : [value]))
    .filter((text) => text.trim().length >= MIN_SECRET_LENGTH);
}

/** The secrets that the unit may change: its own, and its application's while it leads. */
export function managedSecrets({ holdings, application }: CharmState): Record<string, OwnedSecret> {
  return { ...holdings.secrets, ...application?.holdings.secrets };
}

/** The secrets of the unit and of its application, which it knows by their owner's label. */
export function ownSecrets(state: CharmState, spec: CharmSpec): Record<string, OwnedSecret> {
  return { ...state.holdings.secrets, ...applicationData(state, spec).secrets };
}

export function readableSecrets(state: CharmState, spec: CharmSpec): Record<string, SecretContent> {
  return { ...spec.secrets, ...ownSecrets(state, spec) };
}

export function secretUri({ model }: CharmSpec, id: string): string {
  return `secret://${model.uuid}/${id}`;
}
