// The entry to the part of the agent that runs charms, which is loaded only on a machine that has one.
import { mkdirSync } from 'node:fs';
import type { UnitKind } from '../../../agent/unit.ts';
import type { quietSite } from '../../../agent/workspace/workspace.ts';
import { CharmUnit } from './charm-unit.ts';
import { Switchboard } from './commands/server.ts';

/** `openSite` is handed in, since a part has its own copy of what it imports, and an agent needs one census. */
export function charmKind(folder: string, openSite: typeof quietSite): UnitKind {
  const switchboard = new Switchboard(folder);
  return (identity, stateDir, blobs, onChange) => {
    mkdirSync(stateDir, { recursive: true });
    return new CharmUnit(openSite(identity, stateDir), blobs, switchboard, onChange);
  };
}
