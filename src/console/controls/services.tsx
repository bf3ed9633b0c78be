import type { VNode } from 'preact';
import type { ServicesRequest } from '../../model/api/requests.ts';
import type { Deployment } from '../data/deployment-view.ts';
import { Control } from '../ui/button.tsx';
import { FormDialog, openDialog } from '../ui/dialog.tsx';
import { toastFailure } from '../ui/toasts.tsx';
import { counted } from '../wording.ts';
import { start } from './start.tsx';

interface Props {
  deployment: Deployment;
  /** An application, a unit or a machine. */
  target: string;
  units: string[];
}

export function ServiceControls({ deployment, target, units }: Props): VNode | null {
  if (units.length === 0) return null;
  const states = units.map((unit) => deployment.units.get(unit)?.state);
  const ask = (verb: ServicesRequest['verb']): Promise<void> =>
    start({
      deployment: deployment.name,
      route: 'services',
      body: { verb, targets: [target] },
      what: `${verb} ${target}`,
    });
  const confirm = (verb: 'stop' | 'restart', label: string, effect: string): VNode => (
    <Control
      icon={verb}
      onClick={() =>
        openDialog(
          <FormDialog title={`${label} ${target}?`} verb={label} danger={verb === 'stop'} submit={() => ask(verb)}>
            <p>{effect}</p>
          </FormDialog>,
        )
      }
    >
      {label}
    </Control>
  );
  const stops = `This stops the service of ${counted(units.length, 'unit')}`;
  const anyRuns = states.some((state) => state !== 'stopped');
  return (
    <>
      {states.some((state) => state === 'stopped' || state === 'failed') && (
        <Control icon="start" onClick={() => ask('start').catch(toastFailure)}>
          Start
        </Control>
      )}
      {anyRuns && confirm('restart', 'Restart', `${stops}, and starts it again.`)}
      {anyRuns && confirm('stop', 'Stop', `${stops} until you start it. Machines and data stay.`)}
    </>
  );
}
