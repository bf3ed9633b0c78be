import type { VNode } from 'preact';
import type { PlanAnswer } from '../../model/api/requests.ts';
import { nameOf, nounOf, type Verb, verbOf } from '../../model/plan/changes.ts';
import { droppedSections, NEVER_UNDONE } from '../../model/plan/dropped.ts';
import type { Change, DroppedResource } from '../../model/plan/plan.ts';
import { groupBy } from '../../model/util/collections.ts';
import { Notice } from '../ui/page.tsx';
import { Rows } from '../ui/rows.tsx';
import { capitalised, counted, listed } from '../wording.ts';

const LOOKS: Record<Verb, { sign: string; tone: string }> = {
  remove: { sign: '−', tone: 'bad' },
  update: { sign: '~', tone: 'warn' },
  add: { sign: '+', tone: 'good' },
};
const DIFF_TONES: Record<string, string> = { '+': 'good', '-': 'bad' };
const ROW = 30;
const MAX_DIFF_LINES = 200;

function noteOn(change: Change): string {
  if (change.kind === 'add-unit') return `on machine ${change.machine}`;
  return change.kind === 'add-machine'
    ? [change.host, change.zone, change.constraints].filter(Boolean).join(' · ')
    : '';
}

/** Shows a plan. Removals come first, so that a long plan cannot hide them. */
export function PlanView({ response: { plan, diffs = {}, restarts = [], dropped } }: { response: PlanAnswer }): VNode {
  const byVerb = groupBy(plan.changes, verbOf);
  const verbs = (Object.keys(LOOKS) as Verb[]).filter((verb) => byVerb.has(verb));
  const summary = verbs.map((verb) => {
    const nouns = [...groupBy(byVerb.get(verb) ?? [], nounOf)].map(([noun, all]) => counted(all.length, noun));
    return `${capitalised(verb)} ${nouns.join(', ')}.`;
  });
  return (
    <div class="notices">
      {plan.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {capitalised(warning)}
        </Notice>
      ))}
      {restarts.length > 0 && <Notice tone="warn">Restarts {listed(restarts)}.</Notice>}
      <div class="card">
        <p class="plan-summary">{summary.join(' ') || 'No changes. Deploying tries again whatever has failed.'}</p>
        <Rows
          rows={verbs.flatMap((verb) => byVerb.get(verb) ?? [])}
          keyOf={(change) => `${change.kind} ${nameOf(change)}`}
          heightOf={() => ROW}
        >
          {(change) => (
            <div class={`change ${LOOKS[verbOf(change)].tone}`} title={'why' in change ? change.why : undefined}>
              <span class="sign" role="img" aria-label={verbOf(change)}>
                {LOOKS[verbOf(change)].sign}
              </span>
              <span class="muted">{nounOf(change)}</span>
              <span>
                <strong>{nameOf(change)}</strong> <span class="muted">{noteOn(change)}</span>
              </span>
            </div>
          )}
        </Rows>
      </div>
      {droppedSections(dropped).map(([title, resources]) => (
        <Dropped key={title} title={title} resources={resources} />
      ))}
      {Object.entries(diffs).map(([application, lines]) => (
        <Diff key={application} application={application} lines={lines} />
      ))}
    </div>
  );
}

function Diff({ application, lines }: { application: string; lines: string[] }): VNode {
  return (
    <div class="card">
      <p class="plan-summary">Changes in {application}</p>
      <div class="diff">
        {lines.slice(0, MAX_DIFF_LINES).map((line, index) => (
          <div key={index} class={DIFF_TONES[line.charAt(0)]}>
            {line}
          </div>
        ))}
        {lines.length > MAX_DIFF_LINES && <div>… and {counted(lines.length - MAX_DIFF_LINES, 'more line')}</div>}
      </div>
    </div>
  );
}

function Dropped({ title, resources }: { title: string; resources: DroppedResource[] }): VNode {
  const more = resources.length - MAX_DIFF_LINES;
  return (
    <div class="card">
      <p class="plan-summary">{title}</p>
      <div class="diff">
        {resources.slice(0, MAX_DIFF_LINES).map(({ resource, outcome, note }) => (
          <div key={resource} class={outcome === 'undone' ? 'bad' : 'warn'}>
            {outcome === 'undone' ? '-' : '?'} {resource}: {note}
          </div>
        ))}
        {more > 0 && <div>… and {more} more</div>}
        {resources.some(({ outcome }) => outcome === 'undone') && <div>{NEVER_UNDONE}</div>}
      </div>
    </div>
  );
}
