// The context of one hook, action or `billet exec`: what it sees, and what it writes.
import type { Value } from '../../../model/value.ts';
import type { Hook, Wanted } from './hooks/hook.ts';
import { secretUri } from './secrets.ts';
import type { CharmState, SeenRelation, Shown } from './state.ts';

/** The Juju version that billet reports. Charm libraries enable features by it. */
export const JUJU_VERSION = '3.6.0';

export interface ActionRun {
  name: string;
  id: string;
  params: Record<string, Value>;
  results: Record<string, Value>;
  failure?: string;
  log(message: string): void;
}

export interface HookContext {
  /** The assignment as it was when the hook began. */
  wanted: Wanted;
  leaving: boolean;
  hook?: Hook;
  action?: ActionRun;
  /** The state before the hook, which still has the departing unit or the broken relation. */
  before: Readonly<CharmState>;
  /** The hook's own copy of the state. It is committed only if the hook succeeds. */
  state: CharmState;
  shown(): Shown;
  show(changes: Partial<Shown>): void;
  log(line: string): void;
  hide(secrets: string[]): void;
  resourcePath(name: string, filename: string): string;
}

/** A relation as the hook sees it: one that has been created, or the one that this hook breaks. */
export function seenRelation({ state, before }: HookContext, id: string): SeenRelation | undefined {
  const relation = state.seen.relations[id];
  return relation ? (relation.created ? relation : undefined) : before.seen.relations[id];
}

export function jujuEnvironment(context: HookContext, charmDir: string): Record<string, string> {
  const { wanted, hook, action } = context;
  const { spec } = wanted;
  const relation = hook?.relation && seenRelation(context, hook.relation.id);
  return {
    CHARM_DIR: charmDir,
    JUJU_CHARM_DIR: charmDir,
    JUJU_UNIT_NAME: wanted.unit,
    JUJU_MODEL_NAME: spec.model.name,
    JUJU_MODEL_UUID: spec.model.uuid,
    JUJU_VERSION,
    JUJU_MACHINE_ID: spec.machine.id,
    JUJU_AVAILABILITY_ZONE: spec.machine.zone ?? '',
    JUJU_PRINCIPAL_UNIT: spec.principal ?? '',
    JUJU_HOOK_NAME: hook?.name ?? '',
    JUJU_API_ADDRESSES: '',
    CLOUD_API_VERSION: '',
    ...Object.fromEntries(['HTTP', 'HTTPS', 'FTP', 'NO'].map((kind) => [`JUJU_CHARM_${kind}_PROXY`, ''])),
    DEBIAN_FRONTEND: 'noninteractive',
    APT_LISTCHANGES_FRONTEND: 'none',
    ...(hook && { JUJU_DISPATCH_PATH: `hooks/${hook.name}` }),
    ...(relation && {
      JUJU_RELATION: relation.endpoint,
      JUJU_RELATION_ID: `${relation.endpoint}:${hook.relation?.id}`,
      JUJU_REMOTE_APP: relation.application,
      JUJU_REMOTE_UNIT: hook.relation?.unit ?? '',
    }),
    ...(hook?.relation?.departing && { JUJU_DEPARTING_UNIT: hook.relation.departing }),
    ...(hook?.secret && {
      JUJU_SECRET_ID: secretUri(spec, hook.secret.id),
      JUJU_SECRET_LABEL: hook.secret.label ?? '',
    }),
    ...(hook?.secret?.revision && { JUJU_SECRET_REVISION: String(hook.secret.revision) }),
    ...(action && {
      JUJU_DISPATCH_PATH: `actions/${action.name}`,
      JUJU_ACTION_NAME: action.name,
      JUJU_ACTION_UUID: action.id,
      JUJU_ACTION_TAG: `action-${action.id}`,
    }),
  };
}
