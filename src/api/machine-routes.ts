// The routes that reach past the records, to the machines themselves.
import type { Controller } from '../controller/controller.ts';
import type { App } from './call.ts';

export function addMachineRoutes(_app: App, _controller: Controller): void {}
