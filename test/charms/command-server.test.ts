import { expect, test, vi } from 'vitest';
import { HookCommandServer } from '../../src/drivers/charm/agent/commands/server.ts';
import { scratch } from '../support/billet.ts';

test('a machine without Perl runs no hook, and says what it needs', async () => {
  const hook = vi.fn();
  const server = new HookCommandServer(scratch(), '#!/nowhere/perl\n');
  await expect(server.serve({}, hook)).rejects.toThrow(
    'cannot run hook commands: they need /nowhere/perl; install Perl on this machine',
  );
  expect(hook).not.toHaveBeenCalled();
});
