import { beforeAll, describe } from 'vitest';
import { faultMatrix } from '../clouds/matrix.ts';
import { newProject } from './cloud.ts';
import { connect } from './gateway.ts';

export const STEPS = {
  provisioning: {
    changes: [
      'POST security-groups',
      'POST security-group-rules#2',
      'POST ports',
      'POST floatingips',
      'POST keypairs',
      'POST servers',
      'DELETE keypair',
    ],
    reads: ['POST tokens', 'GET images', 'GET flavors', 'GET networks', 'GET security-groups', 'GET server'],
  },
  releasing: {
    changes: ['DELETE server', 'DELETE floatingip', 'DELETE port', 'DELETE keypair', 'DELETE security-group'],
    reads: ['GET ports', 'GET floatingips', 'GET security-groups'],
  },
};

/**
 * A server costs OpenStack seconds of CPU, so all cases run only with BILLET_LAB_ALL=1. These have each step that
 * changes something once, each interruption with both faults, and the boot itself with each interruption.
 */
const USUAL = {
  destroy: ['late POST servers', 'lost POST floatingips', 'late POST security-groups'],
  cancel: ['lost POST servers', 'late POST ports'],
  'kill -9, and the deploy goes on': ['lost POST servers', 'late POST servers'],
  'kill -9 and destroy': ['lost POST servers', 'late POST keypairs', 'lost POST security-group-rules#2'],
  'a cancel began it, and a destroy joins in': ['late DELETE server', 'lost DELETE port', 'lost DELETE keypair'],
  'kill -9': ['lost DELETE floatingip', 'late DELETE security-group'],
};

export function faults() {
  let project: Awaited<ReturnType<typeof newProject>>;
  beforeAll(async () => {
    project = await newProject();
    const quota_set = { instances: -1, cores: -1, ram: -1 };
    await project.admin('compute', 'PUT', `/os-quota-sets/${project.id}`, { quota_set });
    await project.admin('network', 'PUT', `/quotas/${project.id}`, {
      quota: { security_group: -1, security_group_rule: -1 },
    });
  });
  const cloud = {
    ...STEPS,
    things: () => project.things(),
    machines: async (deployment) =>
      (await project.servers())
        .filter(({ name, state }) => name.startsWith(`${deployment}-0-`) && state !== 'error')
        .map(({ id }) => id),
    async connect() {
      const connection = await connect(project);
      const location = { ...connection.location, 'floating-network': 'public' };
      return { ...connection, location, isWaiting: () => connection.isWaiting };
    },
  };
  if (!process.env.BILLET_LAB_ALL) {
    faultMatrix({ ...cloud, picks: ({ step, fault, title }) => USUAL[title].includes(`${fault} ${step}`) });
    return;
  }
  // In batches, since one Neutron serves them all.
  const steps = Object.values(STEPS).flatMap(({ changes, reads }) => [...changes, ...reads]);
  for (const batch of [0, 1, 2])
    describe(`batch ${batch}`, () => faultMatrix({ ...cloud, picks: ({ step }) => steps.indexOf(step) % 3 === batch }));
}
