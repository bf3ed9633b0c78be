import type { AttributesOf } from '../../resource/attributes.ts';
import type { Evaluation } from '../../resource/evaluation.ts';

/** `starting` covers a slow start, and the pause before a service that keeps dying is started again. */
export type ServiceState = 'running' | 'starting' | 'stopped';

/** A service manager. It is used for each action for which the resource has no command of its own. */
export interface ServiceProvider {
  state(evaluation: Evaluation): Promise<ServiceState>;
  start(evaluation: Evaluation): Promise<void>;
  stop(evaluation: Evaluation): Promise<void>;
  /** Without this method, a restart is a stop and a start. */
  restart?(evaluation: Evaluation): Promise<void>;
  syncEnable?(evaluation: Evaluation, wanted: NonNullable<AttributesOf<'service'>['enable']>): Promise<void>;
}
