/** Identifies a build of billet. The command, the controller and the agent compare builds before anything else. */
export interface Build {
  version: string;
  /** A hash of the controller's and the agent's code. */
  id: string;
  builtAt: number;
}

export function isNewer(a: Build, b: Build): boolean {
  if (a.id === b.id) return false;
  return (a.version.localeCompare(b.version, 'en', { numeric: true }) || a.builtAt - b.builtAt) > 0;
}
