import { expect, test, vi } from 'vitest';
import { Switchboard } from '../../src/drivers/charm/agent/commands/server.ts';
import { scratch } from '../support/billet.ts';

vi.mock('../../src/drivers/charm/agent/commands/client.ts', () => ({ PERL: '/nowhere/perl', CLIENT: '' }));

test('a machine without Perl runs no hook, and says what it needs', async () => {
  const hook = vi.fn();
  await expect(new Switchboard(scratch()).serve({}, hook)).rejects.toThrow(
    'cannot run hook commands: they need /nowhere/perl; install Perl on this machine',
  );
  expect(hook).not.toHaveBeenCalled();
});
