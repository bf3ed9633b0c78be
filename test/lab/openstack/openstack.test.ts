// A lab has one OpenStack, so this one file starts it and runs all that needs it.
import { beforeAll, describe, vi } from 'vitest';
import { startOpenStack } from './cloud.ts';
import { deploying } from './deploying.ts';
import { faults } from './faults.ts';
import { refusals } from './refusals.ts';

// Its services are slow on a busy machine.
vi.setConfig({ testTimeout: 900_000, hookTimeout: 900_000 });

beforeAll(startOpenStack);

describe('end to end', deploying);
describe('refusals', refusals);
describe('no machine is leaked', faults);
