// What a rollback goes back to: which revision, how much of it, and with which secrets.
import type { RollbackRequest } from '../../../model/api/requests.ts';
import { type Application, type Blueprint, splitEndpoint } from '../../../model/blueprint/blueprint.ts';
import { BilletError } from '../../../model/errors.ts';
import { own, same } from '../../../model/value.ts';
import type { View } from '../../../store/state/transaction.ts';
import { blueprintAt, changeableDeployment } from '../../views/records.ts';
import { openSecret, secretId, versionsBefore, versionsUsedBy } from '../../views/secrets.ts';
import type { DecisionEnv } from '../../views/state.ts';
import { defaultRevision } from './default-revision.ts';

export interface RollbackTarget {
  revision: number;
  blueprint: Blueprint;
  /** By name: the version of each secret to keep from now on. */
  secrets: Record<string, number>;
  warnings: string[];
}

export function rollbackTarget(view: View, env: DecisionEnv, request: RollbackRequest): RollbackTarget {
  const deployment = changeableDeployment(view);
  const { application } = request;
  const current = blueprintAt(view, deployment.revision);
  if (application !== undefined) applicationIn(current, deployment.revision, application);
  const revision = request.revision ?? defaultRevision(view, env, deployment, request);
  const stored = view.get('revisions', String(revision));
  if (!stored || stored.placeholder)
    throw new BilletError('not-found', `there is no revision ${revision}; "billet history" lists them`);

  const old = stored.blueprint;
  const goingBack =
    application === undefined ? old.applications : { [application]: applicationIn(old, revision, application) };
  const { secrets, warnings } = chooseSecrets(view, env, request, revision, goingBack);
  const blueprint = application === undefined ? old : withApplicationFrom(old, current, application, warnings);
  // The location does not go back, since hosts may have joined its pool and have machines on them.
  return { revision, blueprint: { ...blueprint, location: deployment.location }, secrets, warnings };
}

function applicationIn({ applications }: Blueprint, revision: number, name: string): Application {
  const application = own(applications, name);
  if (application) return application;
  const known = Object.keys(applications).sort().join(', ') || 'none';
  throw new BilletError('not-found', `revision ${revision} has no application "${name}"; it has ${known}`);
}

/** Secrets keep today's values unless the request says otherwise. Those of an unfinished rollout go back with it. */
function chooseSecrets(
  view: View,
  env: DecisionEnv,
  { application, withSecrets }: RollbackRequest,
  revision: number,
  goingBack: Record<string, Application>,
): Pick<RollbackTarget, 'secrets' | 'warnings'> {
  // A deploy that is waiting for `resume` does not count, since the rollback cancels it.
  const { rollout, revision: current, secrets: today } = changeableDeployment(view);
  const then = versionsUsedBy(env, Object.values(goingBack));
  const others = Object.entries(blueprintAt(view, current).applications).filter(
    ([name]) => application && name !== application,
  );
  const otherUserOf = (secret: string): string | undefined =>
    others.find(([, other]) => own(versionsUsedBy(env, [other]), secret))?.[0];

  let kept = today;
  if (rollout && revision !== current) {
    const before = versionsBefore(view, env, rollout);
    const isOwn = (name: string): boolean => own(then, name) !== undefined && !otherUserOf(name);
    const ownBefore = Object.entries(before).filter(([name]) => isOwn(name));
    kept = application === undefined ? before : { ...today, ...Object.fromEntries(ownBefore) };
  }
  const secrets = { ...then, ...kept, ...(withSecrets && then) };

  const valueAt = (name: string, version = 0): string | undefined => {
    const secret = view.get('secrets', secretId(name, version));
    return secret && openSecret(env.vault, secret);
  };
  const warnings: string[] = [];
  for (const [name, version] of Object.entries(then)) {
    const old = valueAt(name, version);
    if (valueAt(name, own(today, name) ?? version) === old) continue;
    const goesBack = valueAt(name, own(secrets, name)) === old;
    // A secret has one value in a deployment, so it cannot go back for only one of the applications that use it.
    const other = goesBack && otherUserOf(name);
    if (other) {
      const why = `${other} uses it too; leave out --application or --with-secrets`;
      throw new BilletError('conflict', `cannot take back the secret "${name}" for ${application} alone: ${why}`);
    }
    const outcome = goesBack ? 'goes back too' : 'does not go back without --with-secrets';
    warnings.push(`the secret "${name}" has changed since revision ${revision}, and ${outcome}`);
  }
  return { secrets, warnings };
}

/** The current blueprint, with one application as `old` defines it. Its units stay as many, and where they are. */
function withApplicationFrom(old: Blueprint, current: Blueprint, name: string, warnings: string[]): Blueprint {
  const { units, to, constraints, protect } = current.applications[name] as Application;
  const application = { ...(old.applications[name] as Application), units, to, constraints, protect };
  const present = new Set(current.relations.map(String));
  const needed = old.relations.filter(([from, to]) => {
    const [consumer, provider] = [splitEndpoint(from).application, splitEndpoint(to).application];
    return consumer === name && own(current.applications, provider) && !present.has(String([from, to]));
  });

  // The next deploy starts from these inputs, and would otherwise bring back what was undone.
  const inputs = { ...current.inputs };
  for (const input of new Set([...Object.keys(old.inputs), ...Object.keys(inputs)])) {
    const users = new Set([old, current].flatMap(({ inputUsers = {} }) => own(inputUsers, input) ?? []));
    const was = own(old.inputs, input);
    if (!users.has(name) || same(was, own(inputs, input))) continue;
    if (users.size > 1)
      warnings.push(
        `other applications use the input "${input}", so the next deploy gives ${name} today's value again`,
      );
    else if (was === undefined) delete inputs[input];
    else inputs[input] = was;
  }
  return {
    ...current,
    inputs,
    secrets: { ...old.secrets, ...current.secrets },
    applications: { ...current.applications, [name]: application },
    relations: [...current.relations, ...needed],
  };
}
