// Cuts that are made in a copy of billet's sources as the simulation is built. billet itself has no such switches.

/** These make billet's task harder, and are always made. */
export const HANDICAPS = [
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
    find: /writeTombstone\(tx,/,
    put: 'void (tx,',
  },
  // A unit is marked for removal whether or not it is protected.
  protection: {
    file: 'src/controller/transitions/unit.ts',
    find: /if \(!deleteData\) refuseProtected/,
    put: 'if (false) refuseProtected',
  },
  // A migration begins without that being on record.
  migration: {
    file: 'src/controller/rollouts/migration.ts',
    find: /, migrated: true/,
    put: '',
  },
  // A database is stopped or restarted under the migration that uses it.
  'migration-hold': {
    file: 'src/controller/rollouts/migration.ts',
    find: /holdForMigration\(tx,/,
    put: 'void (tx,',
  },
  // A service that has restarted counts as good at once.
  'stable-for': {
    file: 'src/controller/rollouts/stability.ts',
    find: /stableFor > 0 && hasRestarted\(unit\)/,
    put: 'false',
  },
  // A revision is good although no unit runs it.
  'has-run': {
    file: 'src/controller/rollouts/good.ts',
    find: /count\(RUNNING_REVISION, application\) > 0/,
    put: 'count(RUNNING_REVISION, application) >= 0',
  },
  // A unit that missed a rollout changes later, with no record.
  'catch-up': {
    file: 'src/controller/rollouts/batches.ts',
    find: /openOperation\(tx,/,
    put: 'void (tx,',
  },
  // A ready unit is taken down however many are down.
  batch: {
    file: 'src/controller/rollouts/batches.ts',
    find: /down >= batch\) return/,
    put: 'false) return',
  },
  // A rollout that is stuck waits for ever.
  'rollout-end': {
    file: 'src/controller/rollouts/evaluate.ts',
    find: /if \(paused \|\| !first\) return/,
    put: 'return',
  },
  // The store takes a commit whatever lease it was made under.
  fence: {
    file: 'src/store/store.ts',
    find: /await fence\(/,
    put: 'void (',
  },
};
