import type { VNode } from 'preact';
import { deploymentPath, post } from '../data/api.ts';
import type { Deployment } from '../data/deployment-view.ts';
import { Control } from '../ui/button.tsx';
import { toastFailure } from '../ui/toasts.tsx';
import { start } from './start.tsx';

export function PauseControl({ deployment: { name, summary } }: { deployment: Deployment }): VNode {
  const resume = (): Promise<void> => start({ deployment: name, route: 'resume', what: `resume ${name}` });
  return summary.state === 'paused' ? (
    <Control icon="start" onClick={() => resume().catch(toastFailure)}>
      Resume
    </Control>
  ) : (
    <Control
      icon="pause"
      title="Services keep running; rollouts, repair, healing and scaling wait"
      onClick={() => post(`${deploymentPath(name)}/pause`).catch(toastFailure)}
    >
      Pause
    </Control>
  );
}
