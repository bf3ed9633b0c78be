// How a state looks. Each tone has a shape as well as a colour.
import type { ComponentChildren, VNode } from 'preact';
import type { Outcome } from '../../model/api/operation.ts';
import type { DeploymentState, MachineState, UnitState } from '../../model/api/status.ts';

export type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'idle';
export type AnyState = DeploymentState | MachineState | UnitState;

const TONES: Record<AnyState, Tone> = {
  ready: 'good',
  running: 'good',
  deploying: 'busy',
  provisioning: 'busy',
  installing: 'busy',
  starting: 'busy',
  stopping: 'busy',
  degraded: 'warn',
  paused: 'warn',
  destroying: 'warn',
  releasing: 'warn',
  removing: 'warn',
  failed: 'bad',
  lost: 'bad',
  pending: 'idle',
  waiting: 'idle',
  stopped: 'idle',
};

/** Outcomes have their own tones, since a `running` machine is good and a `running` operation is busy. */
export const OUTCOME_TONES: Record<Outcome, Tone> = { running: 'busy', done: 'good', failed: 'bad', cancelled: 'idle' };

export function toneOf(state: AnyState): Tone {
  return TONES[state];
}

/** Give `label` where the state is not written beside it. */
export function Mark({ tone, label }: { tone: Tone; label?: string }): VNode {
  return label ? (
    <span class={`mark ${tone}`} role="img" aria-label={label} title={label} />
  ) : (
    <span class={`mark ${tone}`} />
  );
}

interface Look {
  /** Shows the state as a badge, for a page's title. */
  badge?: boolean;
}

export function Labelled({ tone, badge, children }: Look & { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <span class={`state ${tone}${badge ? ' badge' : ''}`}>
      <Mark tone={tone} />
      <span>{children}</span>
    </span>
  );
}

export function State(props: Look & ({ state: AnyState } | { outcome: Outcome })): VNode {
  return (
    <Labelled tone={'state' in props ? TONES[props.state] : OUTCOME_TONES[props.outcome]} badge={props.badge}>
      {'state' in props ? props.state : props.outcome}
    </Labelled>
  );
}
