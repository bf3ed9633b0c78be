// What the API shows of a deployment besides its status: an application, the revisions, and the settings that it keeps.
import type { ApplicationDetail } from '../../model/api/details.ts';
import type { RevisionSummary, Settings } from '../../model/api/requests.ts';
import { sourcesOf } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { mapValues, own, same } from '../../model/value.ts';
import { UNITS_OF } from '../../store/state/indexes.ts';
import type { View } from '../../store/state/transaction.ts';
import { applicationAt, blueprintAt, byId, existingDeployment } from './records.ts';
import { secretNames } from './secrets.ts';
import type { State } from './state.ts';

export function applicationDetail(state: State, name: string): ApplicationDetail {
  const record = state.get('applications', name);
  if (!record) throw new BilletError('not-found', `there is no application "${name}" in ${state.name}`);
  const { actions } = state.env.drivers.declarations(applicationAt(state, name, record.revision).definition);
  const units = state.where(UNITS_OF, name).sort(byId);
  return {
    name,
    units: units.map(({ id }) => id),
    protect: record.protected === true,
    actions: mapValues(actions, ({ description, params, schedule }) => ({ description, params, schedule })),
  };
}

export function historyOf(view: View): RevisionSummary[] {
  const deployment = existingDeployment(view);
  const revisions = view.all('revisions').filter(({ placeholder }) => !placeholder);
  return revisions.sort(byId).map(({ id, createdAt, blueprint: { applications } }, index) => {
    const earlier = revisions[index - 1]?.blueprint.applications ?? {};
    const names = [...new Set([...Object.keys(applications), ...Object.keys(earlier)])].sort();
    const revision = Number(id);
    return {
      revision,
      createdAt,
      current: revision === deployment.revision,
      good: deployment.goodRevisions.includes(revision),
      changed: names.filter((name) => !same(own(applications, name), own(earlier, name))),
    };
  });
}

/** What the next deploy starts from. A deploy that is waiting for `resume` counts as the latest. */
export function settingsOf(view: View): Settings {
  const { location, revision } = existingDeployment(view);
  const waiting = view.find('operations', ({ queued }) => queued)?.queued?.revision;
  const blueprint = blueprintAt(view, waiting ?? revision);
  const { inputs } = blueprint;
  const sources = Object.keys(inputs).length > 0 ? sourcesOf(blueprint) : [];
  return { location, inputs, secrets: secretNames(view), sources };
}
