// Cuts that are made in a copy of billet's sources as the simulation is built. billet itself has no such switches.

/** These make billet's task harder, and are always made. */
export const HANDICAPS = [
  // A wake-up that is lost shows as a failure, and not as a minute's delay.
  { file: 'src/controller/deployment.ts', find: /const SAFETY_NET = [\d_]+/, put: 'const SAFETY_NET = 1e12' },
  // A short history drops revisions too.
  {
    file: 'src/controller/transitions/revisions.ts',
    find: /const REVISIONS_KEPT = \d+/,
    put: 'const REVISIONS_KEPT = 1',
  },
];

/** By the name that `--without` takes. */
export const SAFEGUARDS = {
  // Reconcilers see a write while it is still on its way to the disk.
  'write-before-create': {
    file: 'src/store/state/state-store.ts',
    find: /await (this\.#store\.commit\(this\.name, writes\))/,
    put: '$1.catch(() => {})',
  },
  // A token is forgotten once a release finds nothing that carries it.
  tombstone: {
    file: 'src/controller/provisioning/release.ts',
    find: /draft\.put\('tombstones',/,
    put: 'void (0,',
  },
  // A unit is marked for removal whether or not it is protected.
  protection: {
    file: 'src/controller/transitions/plan.ts',
    find: /if \(!deleteData\) refuseProtected/,
    put: 'if (false) refuseProtected',
  },
  // A migration begins without that being on record.
  migration: {
    file: 'src/controller/rollouts/migration.ts',
    find: /, migrated: true/,
    put: '',
  },
  // The store takes a commit whatever lease it was made under.
  fence: {
    file: 'src/store/store.ts',
    find: /await fence\(/,
    put: 'void (',
  },
};
