import { describe } from 'vitest';
import { testDaemons } from './daemons.ts';
import { shareUnprivilegedController, UNPRIVILEGED } from './support.ts';

describe('a service is up when it is really up, without root or cgroups', () =>
  testDaemons(shareUnprivilegedController(), UNPRIVILEGED));
