// Decides whether a unit's `install` hook is due: once for a new unit, and again when a revision brings another hook.
import type { UnitSpec } from '../../../model/unit.ts';
import { hashOf } from './spec-hash.ts';

/** Identifies a hook. With no fields, it stands for no hook. */
export interface HookVersion {
  revision?: number;
  /** A hash of the command, with its templates filled in. */
  command?: string;
  /** A hash of the command as written, if it has templates that the controller fills in. */
  written?: string;
}

export interface InstallProgress {
  /** An `install` hook has succeeded, or the unit came up with none. */
  installed: boolean;
  /** The hook that began last. */
  installHook?: HookVersion;
  /** That hook has not succeeded. */
  installing?: boolean;
}

export function installHookOf({ revision, workload, installTemplate }: UnitSpec): HookVersion {
  const hook = workload?.hooks.install;
  if (!hook) return {};
  return { revision, command: hashOf(hook.run), written: installTemplate && hashOf(installTemplate) };
}

export function isInstallDue(spec: UnitSpec, { installed, installHook: last, installing }: InstallProgress): boolean {
  const { revision, command, written } = installHookOf(spec);
  if (command === undefined) return false;
  if (!installed || installing) return true;
  // 0.1.0 did not send the written form, so the revision and the command are compared as well.
  const isSame = last?.revision === revision || last?.command === command || (written && last?.written === written);
  return !isSame;
}
