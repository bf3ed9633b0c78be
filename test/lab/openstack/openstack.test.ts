// A lab has one OpenStack, so this one file starts it and runs all that needs it.
import { beforeAll, describe, vi } from 'vitest';
import { providerContract } from '../../providers/contract.ts';
import { openWithRecords } from '../clouds/contract.ts';
import { newHosts } from '../hosts/support.ts';
import { newProject, startOpenStack } from './cloud.ts';
import { deploying } from './deploying.ts';
import { faults } from './faults.ts';
import { connect } from './gateway.ts';
import { refusals } from './refusals.ts';

// Its services are slow on a busy machine.
vi.setConfig({ testTimeout: 900_000, hookTimeout: 900_000 });

beforeAll(startOpenStack);

describe('end to end', deploying);
describe('refusals', refusals);
describe('the contract', () =>
  providerContract(async () => {
    const { location, env } = await connect(await newProject(), await newHosts({}, {}));
    return { open: openWithRecords(location, env) };
  }));
describe('no machine is leaked', faults);
