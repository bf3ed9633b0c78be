import { expect, test, vi } from 'vitest';
import { Switchboard } from '../../src/agent/charms/switchboard.ts';
import { scratch } from '../support/billet.ts';

vi.mock('../../src/agent/charms/client.ts', () => ({ PERL: '/nowhere/perl', CLIENT: '' }));

test('a machine without Perl runs no hook, and says what it needs', async () => {
  const hook = vi.fn();
  await expect(new Switchboard(scratch()).serve({}, hook)).rejects.toThrow(
    'cannot run hook commands: they need /nowhere/perl; install Perl on this machine',
  );
  expect(hook).not.toHaveBeenCalled();
});
